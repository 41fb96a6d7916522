#pragma once

#include "shared/expression/node.h"
#include "shared/expression/syntax.h"

namespace rollway::expression {

// Makes the nodes for a checked tree, and evaluates its constant parts once. The nodes view `source` and
// `arena`. Traced ones show the value of each part outside macros. Throws SourceError.
[[gnu::cold]] NodePtr build(const Syntax& tree, std::string_view source, Arena& arena, bool is_traced);

// Whether a checked tree is cheap whatever the event holds.
[[gnu::cold]] bool is_light(const Syntax& tree);

}  // namespace rollway::expression
