#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "shared/event/value.h"

namespace rollway::text {

// How the values in a row are written. The defaults are RFC 4180's.
struct CsvDialect {
  std::string_view separator = ",";
  // '\0' for none.
  char quote = '"';
  // Whether spaces around a value are dropped.
  bool trim = false;
};

// Fills `values` with text that views `row` or `arena`. Returns why the row is malformed, or nullptr.
const char* split_csv(std::string_view row, const CsvDialect& dialect, std::vector<Value>& values,
                      Arena& arena);

// Takes a quoted string from the front of `text`, and returns its content, or nullopt if it is not
// closed. Inside it, `escape` followed by the quote or by itself stands for that second character.
std::optional<std::string_view> take_quoted(std::string_view& text, char escape, Arena& arena);

}  // namespace rollway::text
