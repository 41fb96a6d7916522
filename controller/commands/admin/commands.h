#pragma once

#include <vector>

#include "controller/console/command.h"

namespace rollway::commands {

// pin, unpin and forget.
std::vector<console::Command> node_commands();
// prune.
std::vector<console::Command> pruning_commands();
// export and restore.
std::vector<console::Command> backup_commands();
// secure.
std::vector<console::Command> security_commands();

}  // namespace rollway::commands
