#pragma once

#include <vector>

#include "controller/console/command.h"

namespace rollway::fleet {

// apply and rollout.
std::vector<Command> rollout_commands();
// rollback and withdraw.
std::vector<Command> recall_commands();

// rollout --abort.
int abort_rollout(Call& call, const std::string& topology);

}  // namespace rollway::fleet
