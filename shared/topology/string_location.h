#pragma once

#include <string_view>

#include "shared/json/json.h"

namespace rollway::topology {

// Where a byte of a string's content was written in `document`, whose string has its opening quote at
// `quote`. An escape takes more columns than the bytes that it stands for. Gives `quote` if no string is
// there.
Location locate_in_string(std::string_view document, Location quote, size_t offset);

}  // namespace rollway::topology
