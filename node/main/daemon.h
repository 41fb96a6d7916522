#pragma once

#include "node/runtime/settings.h"

namespace rollway {

// Runs a node until it is told to stop, and returns the exit status. Throws Error if it cannot start.
int run_node(Settings settings);

}  // namespace rollway
