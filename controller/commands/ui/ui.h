#pragma once

#include "controller/console/command.h"

namespace rollway::fleet {

Command ui_command();

}  // namespace rollway::fleet
