#pragma once

#include "node/runtime/component.h"

namespace rollway {

// The netcat and syslog sources.
void add_line_sources(Factories& factories);

}  // namespace rollway
