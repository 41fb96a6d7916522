#pragma once

#include "controller/console/command.h"

namespace rollway::commands {

console::Command init_command();

}  // namespace rollway::commands
