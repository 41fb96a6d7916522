#pragma once

#include "controller/console/command.h"

namespace rollway::fleet {

Command graph_command();

}  // namespace rollway::fleet
