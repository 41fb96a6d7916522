#pragma once

#include <string>

#include "shared/json/json.h"

namespace rollway::importers {

// Plain JSON as a person would lay it out: whatever fits on a line stays on one.
// ${env:NAME} is left for the node to resolve. Text that only looks like another reference is escaped.
std::string print_topology(const Json& topology);

}  // namespace rollway::importers
