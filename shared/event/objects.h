#pragma once

#include <span>

#include "shared/event/value.h"

// Lists and objects made from many parts at once. Adding them one by one would take quadratic time.
namespace rollway {

Value list_of(std::span<const Value> items, Arena& arena);

// An object in `arena`. Of members with equal keys, it has the first's place and the last's value.
Value object_of(std::span<const Member> members, Arena& arena);

// The members of both. Where both have a key, two objects merge likewise, and otherwise `over` wins,
// or `base` with `base_wins`.
Value merge_objects(Value base, Value over, bool base_wins, Arena& arena);

}  // namespace rollway
