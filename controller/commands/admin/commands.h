#pragma once

#include <vector>

#include "controller/console/command.h"

namespace rollway::fleet {

// pin, unpin and forget.
std::vector<Command> node_commands();
// prune.
std::vector<Command> pruning_commands();
// export and restore.
std::vector<Command> backup_commands();
// secure.
std::vector<Command> security_commands();

}  // namespace rollway::fleet
