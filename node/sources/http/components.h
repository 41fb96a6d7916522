#pragma once

#include "node/runtime/component.h"

namespace rollway {

// The http source.
void add_http(Factories& factories);

}  // namespace rollway
