#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "controller/console/command.h"
#include "controller/model/nodes/node_watcher.h"

// What `rollback`, `withdraw` and `rollout --abort` share.
namespace rollway::commands {

// --target, --message and --timeout.
std::vector<console::Flag> target_change_flags();

// The first operand. Throws UsageError if it has a version.
std::string topology_operand(const console::Call& call);

// The nodes that a change of the target reaches: its members, and those of its rollout.
std::vector<std::string> affected_nodes(const fleet::Targets& targets, const fleet::Target& target,
                                        const model::Nodes& nodes);

// Edits the target and returns the entry for its history, or nullopt if there is nothing to do.
// It is called again if another command writes the target first.
using TargetChange = std::function<std::optional<fleet::HistoryEntry>(fleet::Target&)>;

// Changes the target in one write, even during a rollout, and waits for its nodes. Returns the exit status.
int change_target(console::Call& call, const std::string& topology, const TargetChange& change);

}  // namespace rollway::commands
