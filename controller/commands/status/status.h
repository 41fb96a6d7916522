#pragma once

#include <vector>

#include "controller/console/command.h"

namespace rollway::commands {

// status.
std::vector<console::Command> status_commands();

}  // namespace rollway::commands
