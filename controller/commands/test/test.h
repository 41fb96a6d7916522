#pragma once

#include "controller/console/command.h"

namespace rollway::commands {

// `rollwayctl test`
console::Command test_command();

}  // namespace rollway::commands
