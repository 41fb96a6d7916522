#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "shared/deserializers/options.h"
#include "shared/deserializers/preset.h"
#include "shared/text/regex.h"

namespace rollway::deserializers {

// Decides which lines belong together. It is immutable.
// A regex that hits a limit has not matched, and is counted in `limits`.
class Multiline {
 public:
  // Aligned so that it is returned in a register, without a slow detour through the stack.
  struct alignas(2) Verdict {
    bool joins = false;  // the line belongs to the open record, if there is one
    bool ends = false;   // nothing more belongs to the line's record
  };

  // Throws Error.
  explicit Multiline(const MultilineOptions& options);

  // Null for `start` and `pattern`.
  const Preset* preset() const { return preset_ ? &*preset_ : nullptr; }
  // Only without a preset.
  Verdict classify(std::string_view line, int64_t& limits) const;
  // Whether the line matches `flush_pattern`.
  bool flushes(std::string_view line, int64_t& limits) const;

  const Millis timeout;
  const size_t max_lines;

 private:
  std::optional<Preset> preset_;
  std::optional<text::Regex> pattern_;
  std::optional<text::Regex> flush_;
  bool negate_;
  bool joins_next_;
};

}  // namespace rollway::deserializers
