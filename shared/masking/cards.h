#pragma once

#include <string_view>

#include "shared/masking/secret.h"

namespace rollway::masking {

// The payment card number that starts at `start`.
Span card_at(std::string_view text, size_t start);

// Whether digits are the id of a trace or a span if this text, such as a field's name, comes before them.
bool names_trace(std::string_view text);

}  // namespace rollway::masking
