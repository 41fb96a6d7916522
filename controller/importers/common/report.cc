#include "controller/importers/common/report.h"

#include <algorithm>
#include <set>
#include <tuple>

#include "shared/base/text.h"

namespace rollway::importers {

std::string Finding::describe() const {
  return printable(fmt::format("{}:{}: {}: {}", file, line, is_error ? "error" : "note", message));
}

Report::Report(std::string file)
    : file_(std::move(file)), findings_(std::make_shared<std::vector<Finding>>()) {}

Report Report::about(std::string file) const {
  Report other = *this;
  other.file_ = std::move(file);
  return other;
}

void Report::error(uint32_t line, std::string message) const {
  findings_->push_back({true, file_, std::max(line, 1U), std::move(message)});
}

void Report::note(uint32_t line, std::string message) const {
  findings_->push_back({false, file_, std::max(line, 1U), std::move(message)});
}

std::vector<Finding> Report::findings() const {
  std::vector<Finding> sorted;
  std::set<std::string> seen;
  for (const Finding& finding : *findings_) {
    if (seen.insert(finding.describe()).second) sorted.push_back(finding);
  }
  std::stable_sort(sorted.begin(), sorted.end(), [this](const Finding& a, const Finding& b) {
    return std::tuple(a.file != file_, a.file, a.line) < std::tuple(b.file != file_, b.file, b.line);
  });
  return sorted;
}

bool Report::has_errors() const {
  return std::any_of(findings_->begin(), findings_->end(), [](const Finding& f) { return f.is_error; });
}

}  // namespace rollway::importers
