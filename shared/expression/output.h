#pragma once

#include <array>
#include <optional>
#include <string>

#include "shared/expression/evaluation.h"

// Results as text and as the values of fields.
namespace rollway::expression {

// Room for any value that is not already text, a list or a map.
using TextBuffer = std::array<char, 56>;

// What string() gives for a value that is not null, a list or a map. It views the value or `buffer`.
std::string_view text_of(Datum value, TextBuffer& buffer);

// Makes a field's value. Bytes become base64, and times and addresses text. Returns why it cannot, or
// nullptr. It charges for all that a sink would write of a list or a map that the expression has made.
const char* to_value(Datum datum, Evaluation& evaluation, Value& value);

// For people: the start of its JSON, "missing", or why it failed.
[[gnu::cold]] std::string describe(Datum datum);

}  // namespace rollway::expression
