#pragma once

#include "node/runtime/component.h"

namespace rollway {

// The lumberjack source and sink.
void add_lumberjack(Factories& factories);

}  // namespace rollway
