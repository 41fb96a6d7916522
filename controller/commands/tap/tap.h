#pragma once

#include "controller/console/command.h"

namespace rollway::commands {

console::Command tap_command();

}  // namespace rollway::commands
