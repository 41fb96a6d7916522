#pragma once

#include "node/runtime/component.h"

namespace rollway {

// The `file`, `console` and `null` sinks.
void add_local_sinks(Factories& factories);

}  // namespace rollway
