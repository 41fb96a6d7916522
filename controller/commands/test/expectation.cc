#include "controller/commands/test/expectation.h"

#include <algorithm>

#include "controller/commands/test/changes.h"
#include "shared/base/bom.h"
#include "shared/base/file.h"
#include "shared/base/text.h"
#include "shared/base/units.h"
#include "shared/json/parse.h"

namespace rollway::commands {
namespace {

constexpr size_t kMaxFileSize = 64 * kMiB;
constexpr size_t kMaxShown = 10;

Json parse_result(std::string_view text) {
  Json json = Json::parse(text);
  if (!json["channels"].is_list() || !json["event"].is_object()) {
    throw JsonError(json.location, R"(expected {"channels": [...], "event": {...}} on one line)");
  }
  std::vector<std::string> channels = json["channels"].texts();
  std::ranges::sort(channels);
  json.set("channels", channels);
  return json;
}

std::string describe(const Json* value) { return value != nullptr ? printable(value->dump()) : "nothing"; }

}  // namespace

Expectation::Expectation(std::string path) : path_(std::move(path)) {
  size_t number = 0;
  for (const std::string& line : split(read_file(path_, kMaxFileSize), '\n')) {
    ++number;
    const std::string_view text = trim(without_bom(line));
    if (text.empty() || text.starts_with("//")) continue;
    try {
      lines_.push_back({number, std::string(text), parse_result(text)});
    } catch (const JsonError& error) {
      throw Error("{}:{}:{}: {}", printable(path_), number, error.location.column, error.reason);
    }
  }
}

void Expectation::compare(std::string_view result) {
  if (next_ == lines_.size()) return report(path_, "unexpected extra event: " + printable(result));
  const Line& expected = lines_[next_++];
  if (expected.text == result) return;
  const Json actual = parse_result(result);
  std::string detail;
  for (const FieldChange& change : changes_between(expected.json, actual)) {
    if (change.before != nullptr && change.after != nullptr && *change.before == Json("<any>")) continue;
    detail += fmt::format("\n  {}: expected {}, got {}", printable(change.path), describe(change.before),
                          describe(change.after));
  }
  if (!detail.empty()) report(fmt::format("{}:{}", path_, expected.number), "the event differs" + detail);
}

bool Expectation::finish() {
  for (; next_ < lines_.size(); ++next_) {
    report(fmt::format("{}:{}", path_, lines_[next_].number),
           "missing event: " + printable(lines_[next_].text));
  }
  if (differences_ > kMaxShown) fmt::print(stderr, "and {} more differences\n", differences_ - kMaxShown);
  if (differences_ == 0) fmt::print(stderr, "as expected in {}\n", printable(path_));
  return differences_ == 0;
}

void Expectation::report(const std::string& place, const std::string& detail) {
  if (++differences_ <= kMaxShown) fmt::print(stderr, "{}: {}\n", printable(place), detail);
}

}  // namespace rollway::commands
