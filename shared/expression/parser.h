#pragma once

#include "shared/expression/source_error.h"
#include "shared/expression/syntax.h"

namespace rollway::expression {

constexpr size_t kMaxSourceSize = size_t{16} << 10;
// Of the tree. It bounds the recursion of all that walks it.
constexpr size_t kMaxDepth = 64;

// The tree views `source` and `arena`. Throws SourceError.
[[gnu::cold]] Syntax parse(std::string_view source, Arena& arena, std::vector<SourceWarning>& warnings);

}  // namespace rollway::expression
