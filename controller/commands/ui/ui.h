#pragma once

#include "controller/console/command.h"

namespace rollway::commands {

console::Command ui_command();

}  // namespace rollway::commands
