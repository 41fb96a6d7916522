#pragma once

#include <vector>

#include "controller/console/command.h"

namespace rollway::fleet {

// status.
std::vector<Command> status_commands();

}  // namespace rollway::fleet
