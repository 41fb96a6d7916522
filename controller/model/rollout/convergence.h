#pragma once

#include <string>
#include <vector>

#include "controller/console/command.h"
#include "controller/model/nodes/node_watcher.h"

namespace rollway::model {

// Waits until each of these nodes that is live runs what the records now assign it, for at most `limit`.
// Returns a sentence for each that has rejected it or has not got there.
std::vector<std::string> await_convergence(fleet::Store& store, NodeWatcher& watcher,
                                           const std::string& topology, const std::vector<std::string>& ids,
                                           Millis limit);

// Clears away what a rollout leaves behind when it ends: its lock and its config entries.
void clear_rollout(fleet::Store& store, const std::string& topology, const fleet::Rollout& ended);

}  // namespace rollway::model
