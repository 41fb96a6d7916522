#include "shared/interceptors/common/transfer.h"

namespace rollway::interceptors {

constexpr InterceptorType rename_interceptor =
    declare<TransferOptions, Transfer</*kRemovesSource=*/true>>("Moves fields, and skips missing ones.");

}  // namespace rollway::interceptors
