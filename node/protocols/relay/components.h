#pragma once

#include "node/runtime/component.h"

namespace rollway {

// The relay source and sink.
void add_relay(Factories& factories);

}  // namespace rollway
