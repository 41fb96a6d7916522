#pragma once

#include <string>

#include "controller/model/nodes/node_watcher.h"
#include "shared/base/address.h"

// Where a tap goes: the node's --admin address, and the point of its graph.
namespace rollway::commands {

// Where `machine` reaches the node with this profile. Throws Error, with what to do, if it cannot.
Address admin_address(const std::string& id, const fleet::Profile& profile, const std::string& machine);

struct TapPoint {
  std::string topology;
  std::string point;  // "sinks.out"
};

// The one point of a node's status that `wanted` names, as "[TOPOLOGY/][sources.|channels.|sinks.]NAME".
// "" stands for the node's only channel. Throws Error, listing the choices.
TapPoint find_point(const status::Node& status, const std::string& wanted);

}  // namespace rollway::commands
