#include "shared/base/release.h"

namespace rollway {

const char* release() { return ROLLWAY_RELEASE; }

}  // namespace rollway
