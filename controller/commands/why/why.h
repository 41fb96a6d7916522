#pragma once

#include "controller/console/command.h"

namespace rollway::fleet {

Command why_command();

}  // namespace rollway::fleet
