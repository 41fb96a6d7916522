#pragma once

#include <string_view>
#include <vector>

#include "shared/masking/secret.h"
#include "shared/masking/unescaped.h"

namespace rollway::masking {

// Sets `input` to `raw`, and `found` to its secrets of these kinds. They are offsets in input.text(), in no
// order, and may overlap. The time taken is linear in the size of the text, apart from a binary search among
// its escapes.
void find_secrets(std::string_view raw, Kinds kinds, Unescaped& input, std::vector<Secret>& found);

}  // namespace rollway::masking
