#include "shared/base/table.h"

#include <fmt/core.h>

#include <algorithm>

#include "shared/base/text.h"

namespace rollway {

std::string format_table(const std::vector<std::vector<std::string>>& rows) {
  std::vector<std::string> lines(rows.size());
  for (size_t column = 0; !rows.empty() && column < rows.front().size(); ++column) {
    size_t width = 0;
    bool is_used = rows.size() == 1;
    for (const std::vector<std::string>& row : rows) {
      width = std::max(width, printable(row[column]).size());
      is_used |= &row != &rows.front() && !row[column].empty();
    }
    for (size_t i = 0; is_used && i < rows.size(); ++i) {
      lines[i] += fmt::format("{:{}}  ", printable(rows[i][column]), width);
    }
  }
  std::string text;
  for (const std::string& line : lines) text += line.substr(0, line.find_last_not_of(' ') + 1) + '\n';
  return text;
}

}  // namespace rollway
