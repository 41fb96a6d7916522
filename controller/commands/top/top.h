#pragma once

#include "controller/console/command.h"

namespace rollway::commands {

console::Command top_command();

}  // namespace rollway::commands
