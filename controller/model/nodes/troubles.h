#pragma once

#include <string>
#include <vector>

#include "controller/model/nodes/node_watcher.h"

namespace rollway::model {

// The fleet as `status --json` gives it: {"nodes": [...], "targets": [...], "problems": [...]}.
// Each node is its status, with "live", "heard_at" and "age_ms"; what it has not taken up yet is "pending".
Json read_overview(fleet::Store& store, const Nodes& nodes);

// What is wrong with one topology on one node, the worst first.
std::vector<std::string> troubles_of(const Json& topology);
// Those of a node's status that belong to no topology.
std::vector<std::string> general_troubles(const Json& node);
// What is wrong with a serving node: with itself, and with each of its topologies by name.
std::vector<std::string> troubles_of(const NodeReport& node);

}  // namespace rollway::model
