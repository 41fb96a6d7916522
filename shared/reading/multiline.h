#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "shared/json/json.h"
#include "shared/text/regex.h"

namespace rollway {

// Decides which lines belong together. It never changes.
class Multiline {
 public:
  // Where in a stack trace a preset believes the record to be.
  enum State : uint8_t { kText = 1, kMessage = 2, kFrames = 4, kAfter = 8, kChained = 16 };

  // Aligned so that it is returned in a register, without a slow detour through the stack.
  struct alignas(4) Verdict {
    bool joins = false;  // the line belongs to the open record, if there is one
    bool ends = false;   // nothing more belongs to the line's record
    State state = kText;
  };

  // From the normalised `multiline` option. Throws Error.
  explicit Multiline(const Json& options);

  // `state` is the open record's. A line that begins a record is judged in kText, so that reading can
  // resume at any record. A regex that hits a limit has not matched, and is counted in `limits`.
  Verdict judge(std::string_view line, State state, uint64_t& limits) const;

  const Millis timeout;
  const size_t max_lines;

 private:
  struct Rule {
    int from;  // states
    Regex regex;
    bool joins;
    State to;
  };

  static std::vector<Rule> rules_of(std::string_view preset);

  std::vector<Rule> rules_;
  std::optional<Regex> pattern_;
  std::optional<Regex> flush_;
  bool negate_ = false;
  bool joins_next_ = false;
};

}  // namespace rollway
