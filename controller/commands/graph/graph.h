#pragma once

#include "controller/console/command.h"

namespace rollway::commands {

console::Command graph_command();

}  // namespace rollway::commands
