#pragma once

#include <string>

#include "shared/status/status.h"

namespace rollway::model {

struct TapPoint {
  std::string topology;
  std::string point;  // "sinks.out"
};

// The one point of a node's status that `wanted` names, as "[TOPOLOGY/][sources.|channels.|sinks.]NAME".
// "" stands for the node's only channel. Throws Error, listing the choices.
TapPoint find_point(const status::Node& status, const std::string& wanted);

}  // namespace rollway::model
