#include "shared/interceptors/common/transfer.h"

namespace rollway::interceptors {

InterceptorType copy_interceptor() {
  return declare<TransferOptions, Transfer</*kRemovesSource=*/false>>(
      "Copies fields, and skips missing ones.");
}

}  // namespace rollway::interceptors
