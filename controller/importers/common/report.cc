#include "controller/importers/common/report.h"

#include <algorithm>
#include <set>
#include <tuple>

#include "shared/base/text.h"

namespace rollway::importers {

std::string Finding::describe() const {
  return printable(fmt::format("{}:{}: {}: {}", file, line, is_error ? "error" : "note", message));
}

Report Report::about(std::string file) const {
  Report other = *this;
  other.file_ = std::move(file);
  return other;
}

void Report::add(bool is_error, uint32_t line, const std::string& message) const {
  findings_->push_back({is_error, file_, std::max(line, 1U), message});
}

std::vector<Finding> Report::findings() const {
  std::vector<Finding> sorted;
  std::set<std::string> seen;
  for (const Finding& finding : *findings_) {
    if (seen.insert(finding.describe()).second) sorted.push_back(finding);
  }
  std::ranges::stable_sort(sorted, {},
                           [this](const Finding& f) { return std::tuple(f.file != file_, f.file, f.line); });
  return sorted;
}

bool Report::has_errors() const { return std::ranges::any_of(*findings_, &Finding::is_error); }

}  // namespace rollway::importers
