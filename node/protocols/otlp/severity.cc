#include "node/protocols/otlp/severity.h"

#include <array>

#include "shared/base/text.h"

namespace rollway::protocols::otlp {
namespace {

struct Level {
  std::string_view name;
  int32_t number;
};

// The data model's own. Each has three more, as in WARN2 to WARN4.
constexpr auto kRanges = std::to_array<Level>(
    {{"info", 9}, {"debug", 5}, {"warn", 13}, {"error", 17}, {"trace", 1}, {"fatal", 21}});

// As in the data model's appendix B, and common abbreviations. "crit" is syslog's level, which has two above
// it. "critical" is the highest of Python and .NET.
constexpr auto kOthers = std::to_array<Level>({
    {"finest", 1},  {"trc", 1},        {"finer", 5},       {"verbose", 5},       {"dbg", 5},
    {"fine", 6},    {"config", 7},     {"information", 9}, {"informational", 9}, {"inf", 9},
    {"notice", 10}, {"warning", 13},   {"wrn", 13},        {"err", 17},          {"severe", 17},
    {"crit", 18},   {"dpanic", 18},    {"alert", 19},      {"panic", 19},        {"critical", 21},
    {"emerg", 21},  {"emergency", 21}, {"ftl", 21},
});

constexpr size_t kMaxNameSize = 15;

}  // namespace

int32_t severity_number_of(std::string_view name) {
  name = trim(name);
  if (name.size() > kMaxNameSize) return 0;
  const std::string lowered = lower(name);
  for (const Level& range : kRanges) {
    if (!lowered.starts_with(range.name)) continue;
    const std::string_view step = std::string_view(lowered).substr(range.name.size());
    if (step.empty()) return range.number;
    if (step == "2" || step == "3" || step == "4") return range.number + step[0] - '1';
  }
  for (const Level& level : kOthers) {
    if (lowered == level.name) return level.number;
  }
  return 0;
}

}  // namespace rollway::protocols::otlp
