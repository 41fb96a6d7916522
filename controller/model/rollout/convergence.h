#pragma once

#include <string>
#include <vector>

#include "controller/model/nodes/node_watcher.h"

namespace rollway::model {

// Waits until each of these nodes that is live runs what the records now assign it, for at most `limit`.
// Returns a message for each node that rejected it, and one for those that did not answer.
std::vector<std::string> await_convergence(fleet::Store& store, NodeWatcher& watcher,
                                           const std::string& topology, const std::vector<std::string>& ids,
                                           Millis limit);

// Removes the lock and the config entries of a rollout that has ended.
void clear_rollout(fleet::Store& store, const std::string& topology, const fleet::Rollout& ended);

}  // namespace rollway::model
