#pragma once

#include <vector>

#include "controller/console/command.h"
#include "controller/model/plan/placement.h"

namespace rollway::commands {

// plan.
std::vector<console::Command> plan_commands();

// The documents in the order in which the call's target should get them.
std::vector<model::Document> in_rollout_order(console::Call& call, std::vector<model::Document> documents);

}  // namespace rollway::commands
