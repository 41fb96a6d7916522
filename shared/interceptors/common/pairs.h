#pragma once

#include <algorithm>
#include <span>

#include "shared/interceptors/common/interceptor.h"

// For parsers whose keys come from the text.
namespace rollway::interceptors {

// The most pairs that may be made from a text of this size.
inline size_t max_pair_count(size_t input_size, const Context& context) {
  constexpr size_t kMaxPairsSize = codec::JsonReader::kMaxContainerSize;
  return std::min(context.growth.room(input_size), kMaxPairsSize) / sizeof(Member);
}

// An object in which a repeated key has the list of its values.
Value object_of_pairs(std::span<const Member> pairs, Arena& arena);

}  // namespace rollway::interceptors
