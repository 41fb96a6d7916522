#pragma once

#include <string>

#include "shared/json/json.h"

// An overview as text.
namespace rollway::commands {

// The targets, a row for each topology of each node, and what is wrong. In a large fleet, only the rows
// that need attention, unless `shows_all`.
std::string display_fleet(const Json& overview, bool shows_all);

// One of the overview's nodes, in depth.
std::string display_node(const Json& node);

}  // namespace rollway::commands
