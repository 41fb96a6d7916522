#pragma once

#include "shared/topology/option.h"

namespace rollway::topology {

// The normal form of a value that is not a list, a map or an object. Throws Error, with the likely fix.
// A resolved reference is text, so with `was_resolved` text may also stand for a number or a flag.
Json normalise_scalar(const Json& value, const Type& type, bool was_resolved);

// "a list", "the text "x""
std::string describe_value(const Json& value);

}  // namespace rollway::topology
