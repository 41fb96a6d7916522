#pragma once

#include "controller/console/command.h"

namespace rollway::fleet {

Command init_command();

}  // namespace rollway::fleet
