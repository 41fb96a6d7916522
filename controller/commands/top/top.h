#pragma once

#include "controller/console/command.h"

namespace rollway::fleet {

Command top_command();

}  // namespace rollway::fleet
