#pragma once

#include "controller/console/command.h"

namespace rollway::commands {

// rollwayctl import
console::Command import_command();

}  // namespace rollway::commands
