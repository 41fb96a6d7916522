#pragma once

#include <string>
#include <vector>

namespace rollway {

// Rows as aligned columns of printable text, a line each. The first row holds the headings, and a column
// with nothing under its heading is left out.
std::string format_table(const std::vector<std::vector<std::string>>& rows);

}  // namespace rollway
