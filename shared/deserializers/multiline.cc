#include "shared/deserializers/multiline.h"

namespace rollway::deserializers {

// `start` is the same as `pattern` with `negate`.
Multiline::Multiline(const MultilineOptions& options)
    : timeout(options.timeout),
      max_lines(options.max_lines),
      preset_(options.preset),
      pattern_(options.start ? options.start : options.pattern),
      flush_(options.flush_pattern),
      negate_(options.start || options.negate),
      joins_next_(options.match == MultilineOptions::Match::kBefore) {}

bool Multiline::flushes(std::string_view line, int64_t& limits) const {
  return flush_ && matches_line(*flush_, line, limits);
}

Multiline::Verdict Multiline::classify(std::string_view line, int64_t& limits) const {
  const bool is_last = flushes(line, limits);
  const bool passes = matches_line(*pattern_, line, limits) != negate_;
  return joins_next_ ? Verdict{true, is_last || !passes} : Verdict{passes, is_last};
}

}  // namespace rollway::deserializers
