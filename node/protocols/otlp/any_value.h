#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "shared/base/error.h"
#include "shared/event/value.h"

// OTLP's AnyValue as a field's value, without loss. A double always has a point or an exponent, and an
// integer never does. What JSON lacks is an object with one member, which says what it stands for:
//
//     {"@bytes": "aGk="}    {"@double": "NaN"}    {"@map": {"@bytes": "a map that only looks like one of
//     these"}}
namespace rollway::protocols::otlp {

// How many lists and maps may be inside each other. Protobuf's own libraries refuse a little more than this.
constexpr size_t kMaxDepth = 30;

Value double_value(double number, Arena& arena);
Value bytes_value(std::string_view bytes, Arena& arena);
Value map_value(std::span<const Member> members, Arena& arena);

// What an object stands for. It has at most one of the first two, and without them it is the map.
struct ObjectMeaning {
  std::optional<std::string> bytes;
  std::optional<double> number;
  Value map;
};
ObjectMeaning meaning_of(Value object);

// "NaN", "Infinity" or "-Infinity", as Protobuf's JSON writes them.
std::optional<double> parse_non_finite(std::string_view text);

// Throws Error if a list or a map may not start inside `depth` others.
inline void check_depth(size_t depth) {
  if (depth >= kMaxDepth) throw Error("a value is nested deeper than {} levels", kMaxDepth);
}

}  // namespace rollway::protocols::otlp
