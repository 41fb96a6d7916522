#pragma once

#include "controller/console/command.h"

namespace rollway::fleet {

// rollwayctl import
Command import_command();

}  // namespace rollway::fleet
