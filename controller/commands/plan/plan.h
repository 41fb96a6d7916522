#pragma once

#include <vector>

#include "controller/console/command.h"
#include "controller/model/plan/placement.h"

namespace rollway::fleet {

// plan.
std::vector<Command> plan_commands();

// The documents in the order in which the call's target should get them.
std::vector<Document> in_rollout_order(Call& call, std::vector<Document> documents);

}  // namespace rollway::fleet
