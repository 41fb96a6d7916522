#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "shared/text/regex.h"

namespace rollway::deserializers {

// A regex that hits a limit has not matched, and is counted in `limits`.
inline bool matches_line(const text::Regex& regex, std::string_view line, int64_t& limits) {
  const text::Regex::Result result = regex.search(line);
  limits += result == text::Regex::Result::kLimit ? 1 : 0;
  return result == text::Regex::Result::kMatch;
}

// The grammar of a `multiline` preset: a state machine over lines. It is immutable.
//
// A message may hold any text, so some lines cannot be placed when they are read. They are `kUnsure`, and
// the caller keeps them until a later line decides. If that line joins, as a stack frame does, they all
// join. If it begins a record, they did not belong, and the caller classifies them again from State().
class Preset {
 public:
  enum class Relation : uint8_t {
    kBegins,
    kJoins,    // and so do the unsure lines before it
    kFollows,  // joins if the line before it does
    kUnsure,
  };

  // How a line begins, from least to most like the first line of a log entry.
  enum class Start : uint8_t { kProse, kData, kLevel, kTime };

  // What is known of the open record. State() is that of no record.
  struct State {
    uint32_t place = 1;           // in a stack trace; one bit
    Start start = Start::kProse;  // of its first line
  };

  struct Verdict {
    Relation relation = Relation::kBegins;
    bool ends = false;  // nothing more belongs to the line's record
    State state;
  };

  struct Rule {
    uint32_t from;  // places
    text::Regex regex;
    Relation relation;
    uint32_t to;
  };

  // `name` is one that the catalog allows.
  explicit Preset(std::string_view name);

  // For a line that comes while a record is open.
  Verdict classify(std::string_view line, State state, int64_t& limits) const;
  // For the first line of a record. It depends on no earlier line, so reading can resume at any record.
  Verdict begin(std::string_view line, int64_t& limits) const;

 private:
  enum class Kind : uint8_t { kTraces, kSlowLog, kCsv };

  const Rule* find_rule(std::string_view line, uint32_t place, int64_t& limits) const;
  Start start_of(std::string_view line, int64_t& limits) const;

  Kind kind_ = Kind::kTraces;
  std::vector<Rule> rules_;
  text::Regex time_;
  text::Regex level_;
  text::Regex data_;
};

// The grammars, in preset_rules.cc.
namespace preset {

// Where in a record a line is. Java, .NET and Node.js share kMessage, kPossibleMessage and kFrames.
enum Place : uint32_t {
  kSame = 0,  // as a rule's target: no change
  kText = 1 << 0,
  kMessage = 1 << 1,
  kPossibleMessage = 1 << 2,
  kFrames = 1 << 3,
  kNodeSource = 1 << 4,
  kPythonFrames = 1 << 5,
  kPythonMessage = 1 << 6,
  kPythonLongMessage = 1 << 7,
  kPythonEnd = 1 << 8,
  kPythonChain = 1 << 9,
  kGoMessage = 1 << 10,
  kGoFrames = 1 << 11,
  kRubyMessage = 1 << 12,
  kRubyFrames = 1 << 13,
  kRubyRescue = 1 << 14,
  kPhpMessage = 1 << 15,
  kPhpFrames = 1 << 16,
  kRustHeading = 1 << 17,
  kRustMessage = 1 << 18,
  kRustFrames = 1 << 19,
  kSlowLogTime = 1 << 20,
  kCsvQuotes = 1 << 21,
};

// The first rule that matches a line decides.
std::vector<Preset::Rule> rules_of(std::string_view name);

}  // namespace preset
}  // namespace rollway::deserializers
