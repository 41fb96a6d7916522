#include "shared/deserializers/multiline.h"

namespace rollway::deserializers {

Multiline::Multiline(const Json& options)
    : timeout(options["timeout"].millis()), max_lines(options["max_lines"].integer()) {
  if (options.has("flush_pattern")) flush_.emplace(options["flush_pattern"].text());
  if (options.has("preset")) {
    preset_.emplace(options["preset"].text());
  } else if (options.has("start")) {
    pattern_.emplace(options["start"].text());
    negate_ = true;
  } else {
    pattern_.emplace(options["pattern"].text());
    negate_ = options["negate"].flag();
    joins_next_ = options["match"].text() == "before";
  }
}

bool Multiline::flushes(std::string_view line, int64_t& limits) const {
  return flush_ && matches_line(*flush_, line, limits);
}

Multiline::Verdict Multiline::classify(std::string_view line, int64_t& limits) const {
  const bool is_last = flush_ && matches_line(*flush_, line, limits);
  const bool passes = matches_line(*pattern_, line, limits) != negate_;
  return joins_next_ ? Verdict{true, is_last || !passes} : Verdict{passes, is_last};
}

}  // namespace rollway::deserializers
