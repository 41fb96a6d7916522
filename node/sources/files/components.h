#pragma once

#include "node/runtime/component.h"

namespace rollway {

// `tail`, `spooldir` and `exec`.
void add_file_sources(Factories& factories);

}  // namespace rollway
