#pragma once

#include "controller/console/command.h"

namespace rollway::commands {

console::Command why_command();

}  // namespace rollway::commands
