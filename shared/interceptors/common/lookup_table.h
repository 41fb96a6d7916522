#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "shared/event/value.h"

namespace rollway::interceptors {

// What tells a header row from an entry.
struct TableHeader {
  // The `header` option.
  std::optional<bool> is_present;
  // The names of the fields that the lookup reads and writes.
  std::string_view field;
  std::string_view target;
};

// The entries of a two-column table as a spreadsheet saves it, with commas, semicolons or tabs. They view
// `text` or `arena`. Throws Error, which names the line and what was found there.
std::vector<Member> read_lookup_table(std::string_view text, const TableHeader& header, Arena& arena);

}  // namespace rollway::interceptors
