#include "shared/interceptors/common/transfer.h"

namespace rollway::interceptors {

InterceptorType rename_interceptor() {
  return declare<TransferOptions, Transfer</*kRemovesSource=*/true>>("Moves fields, and skips missing ones.");
}

}  // namespace rollway::interceptors
