#pragma once

#include "shared/expression/source_error.h"
#include "shared/expression/syntax.h"

namespace rollway::expression {

// Resolves the names, macros and overloads of a parsed tree, and finds its types. Throws SourceError for
// what would fail on every event.
[[gnu::cold]] void check(Syntax& tree, std::vector<SourceWarning>& warnings);

// Throws SourceError unless a checked part can be true or false.
[[gnu::cold]] void require_bool(const Syntax& part);

}  // namespace rollway::expression
