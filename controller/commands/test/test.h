#pragma once

#include "controller/console/command.h"

namespace rollway::fleet {

// `rollwayctl test`
Command test_command();

}  // namespace rollway::fleet
