#include "shared/interceptors/common/transfer.h"

namespace rollway::interceptors {

constexpr InterceptorType copy_interceptor =
    declare<TransferOptions, Transfer</*kRemovesSource=*/false>>("Copies fields, and skips missing ones.");

}  // namespace rollway::interceptors
