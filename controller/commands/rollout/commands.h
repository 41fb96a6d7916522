#pragma once

#include <vector>

#include "controller/console/command.h"

namespace rollway::commands {

// apply and rollout.
std::vector<console::Command> rollout_commands();
// rollback and withdraw.
std::vector<console::Command> rollback_commands();

// rollout --abort.
int abort_rollout(console::Call& call, const std::string& topology);

}  // namespace rollway::commands
