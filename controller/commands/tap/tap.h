#pragma once

#include "controller/console/command.h"

namespace rollway::fleet {

Command tap_command();

}  // namespace rollway::fleet
