#include "shared/deserializers/preset.h"

#include <string>

namespace rollway::deserializers {
namespace {

using namespace preset;
using enum Preset::Relation;
using Start = Preset::Start;

// A date and a clock, a clock, an epoch or a client's address, perhaps after a level or a bracket.
constexpr std::string_view kTimeStart =
    R"(^(?:<\d+>|[A-Z], |\[?[A-Z]{4,8} ?\]? +|\[|(?:time|ts)="?)*+)"
    R"((?:\d{1,4}[-/.](?:\d\d?|[A-Z][a-z]{2})[-/.]\d{1,4}[ T:_,-]+\d\d?:\d|\d\d?:\d\d:\d\d|\d{6,8}[ T-]\d\d:?\d\d)"
    R"(|(?:[A-Z][a-z]{2},? +){1,2}\d\d?,? (?:\d{4} )?\d\d?:\d|\d\d? [A-Z][a-z]{2} \d{4} \d|[IWEF]\d{4} \d)"
    R"(|1\d{9}(?:\d{3})?\b|\d+\.\d+\.\d+\.\d+ - ))";
constexpr std::string_view kLevelStart =
    R"(^(?:level=|(?:\[[^\]]*+\] ?)*?\[?)"
    R"((?i:trace|trce|debug|dbug|info|notice|warn|warning|error|fail|fatal|crit|critical|severe)\b))";
constexpr std::string_view kDataStart = R"(^(?:[\[{<\d]|[A-Z][a-z]{2} +\d|\w+=))";

// Most lines of most logs begin so, and need no regex.
bool starts_with_iso_time(std::string_view line) {
  return line.size() > 16 && line[13] == ':' && line[4] == line[7] && (line[4] == '-' || line[4] == '/') &&
         (line[0] == '1' || line[0] == '2');
}

// Programs that believe they write to a terminal colour their traces. The result may view `storage`.
std::string_view without_colours(std::string_view line, std::string& storage) {
  size_t escape = line.find('\x1b');
  if (escape == std::string_view::npos) return line;
  for (; escape != std::string_view::npos; escape = line.find('\x1b')) {
    storage += line.substr(0, escape);
    const size_t end = line.find_first_not_of("[0123456789;", escape + 1);
    line.remove_prefix(end == std::string_view::npos ? line.size() : end + 1);
  }
  return storage += line;
}

bool is_indented(std::string_view line) { return line.empty() || line[0] == ' ' || line[0] == '\t'; }

// Whether a line of CSV ends inside quotes. A quote opens only at the start of a field, so a stray one, as
// in 5" disk, does not make the rest of the file count as quoted.
bool ends_in_quotes(std::string_view line, bool is_in_quotes) {
  constexpr auto kNowhere = std::string_view::npos;
  for (size_t at = line.find('"'); at != kNowhere; at = line.find('"', at + 1)) {
    if (!is_in_quotes) {
      const size_t before = line.substr(0, at).find_last_not_of(' ');
      is_in_quotes = before == kNowhere || std::string_view(",;\t|").find(line[before]) != kNowhere;
    } else if (line.substr(at + 1).starts_with('"')) {
      ++at;
    } else {
      is_in_quotes = false;
    }
  }
  return is_in_quotes;
}

// For a line that no rule knows, and that is neither indented nor dated.
Preset::Verdict classify_text(std::string_view line, Start start, Preset::State state) {
  // Where entries begin with a time or a level, a line with neither is likely to be part of one.
  const bool lacks_header = state.start >= Start::kLevel && start < Start::kLevel;
  const auto go = [&state](Preset::Relation relation, uint32_t place) {
    return Preset::Verdict{relation, false, {place, state.start}};
  };
  switch (state.place) {
    case kText: {
      // java.util.logging writes "SEVERE: text" under the time, and PostgreSQL's errors begin "ERROR: ".
      const size_t word = line.find(' ');
      const bool is_label = word != std::string_view::npos && line[word - 1] == ':';
      return go(lacks_header || (state.start == Start::kTime && is_label) ? kUnsure : kBegins, kText);
    }
    case kMessage:
      return start == Start::kProse ? go(kFollows, kMessage) : go(kUnsure, kPossibleMessage);
    case kFrames:
      return go(lacks_header && state.start == Start::kTime ? kUnsure : kBegins, kPossibleMessage);
    // No frames follow a Python message, so mostly only the look of a line can decide.
    case kPythonMessage:
    case kPythonLongMessage: {
      const bool is_expected = lacks_header || state.place == kPythonLongMessage;
      const bool is_message =
          start == Start::kProse ? is_expected : lacks_header && state.start == Start::kTime;
      return go(is_message ? kFollows : start == Start::kLevel ? kBegins : kUnsure, state.place);
    }
    case kGoMessage:
      return go(start == Start::kProse ? kFollows : kUnsure, kGoMessage);
    case kPossibleMessage:
    case kNodeSource:
    case kRubyMessage:
    case kRubyRescue:
    case kPhpMessage:
    case kRustMessage:
      return go(kUnsure, state.place);
    default:
      return {};
  }
}

}  // namespace

Preset::Preset(std::string_view name)
    : rules_(rules_of(name)), time_(kTimeStart), level_(kLevelStart), data_(kDataStart) {
  if (name == "mysql_slow") kind_ = Kind::kSlowLog;
  if (name == "csv") kind_ = Kind::kCsv;
}

const Preset::Rule* Preset::find_rule(std::string_view line, uint32_t place, int64_t& limits) const {
  for (const Rule& rule : rules_) {
    if ((rule.from & place) != 0 && matches_line(rule.regex, line, limits)) return &rule;
  }
  return nullptr;
}

Start Preset::start_of(std::string_view line, int64_t& limits) const {
  if (matches_line(time_, line, limits)) return Start::kTime;
  if (matches_line(level_, line, limits)) return Start::kLevel;
  return matches_line(data_, line, limits) ? Start::kData : Start::kProse;
}

Preset::Verdict Preset::classify(std::string_view line, State state, int64_t& limits) const {
  if (kind_ == Kind::kCsv) return {kJoins, !ends_in_quotes(line, state.place == kCsvQuotes), {kCsvQuotes}};
  if (kind_ == Kind::kTraces) {
    if (line.empty()) return {kFollows, false, state};
    if (starts_with_iso_time(line)) return {};
    if (state.place == kFrames && line.starts_with("\tat ")) return {kJoins, false, state};
  }
  std::string storage;
  line = without_colours(line, storage);
  if (const Rule* rule = find_rule(line, state.place, limits))
    return {rule->relation, false, {rule->to == kSame ? state.place : rule->to, state.start}};
  if (kind_ == Kind::kSlowLog) return {kJoins, false, {}};
  if (is_indented(line)) return {kFollows, false, state};
  const Start start = start_of(line, limits);
  return start == Start::kTime ? Verdict() : classify_text(line, start, state);
}

Preset::Verdict Preset::begin(std::string_view line, int64_t& limits) const {
  if (kind_ != Kind::kTraces) return classify(line, {}, limits);
  if (starts_with_iso_time(line)) return {kBegins, false, {kText, Start::kTime}};
  std::string storage;
  line = without_colours(line, storage);
  const Rule* rule = find_rule(line, kText, limits);
  // Node.js begins a trace with "Error:", which is not a level there.
  const Start start = start_of(line, limits);
  const bool has_place = rule != nullptr && rule->to != kSame;
  return {kBegins,
          false,
          {has_place ? rule->to : kText, has_place && start != Start::kTime ? Start::kProse : start}};
}

}  // namespace rollway::deserializers
