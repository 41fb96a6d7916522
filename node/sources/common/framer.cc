#include "node/sources/common/framer.h"

#include <algorithm>
#include <charconv>

#include "shared/base/bom.h"
#include "shared/base/clip.h"

namespace rollway::sources {
namespace {

constexpr size_t kMaxDigits = 9;

// Takes "LENGTH " if a priority follows it. Otherwise the digits are the start of a line.
std::optional<size_t> take_length(std::string_view& input) {
  size_t length = 0;
  const char* end =
      std::from_chars(input.data(), input.data() + std::min(input.size(), kMaxDigits), length).ptr;
  const std::string_view rest = input.substr(end - input.data());
  if (length == 0 || !rest.starts_with(" <")) return std::nullopt;
  input = rest.substr(1);
  return length;
}

}  // namespace

size_t Framer::find_end(std::string_view input) const {
  const size_t feed = input.find('\n');
  return style_ == Style::kLines ? feed : std::min(feed, input.substr(0, feed).find('\0'));
}

bool Framer::skip_excess(std::string_view& input) {
  const size_t skipped = std::min(skips_bytes_, input.size());
  skips_bytes_ -= skipped;
  input.remove_prefix(skipped);
  if (skips_line_) {
    const size_t end = find_end(input);
    skips_line_ = end == std::string_view::npos;
    input.remove_prefix(skips_line_ ? input.size() : end + 1);
  }
  return !input.empty();
}

std::optional<Framer::Message> Framer::next(std::string_view& input, size_t limit, bool is_at_end) {
  if (is_at_start_ && input.starts_with(kBom)) {
    input.remove_prefix(kBom.size());
    is_at_start_ = false;
  }
  if (!skip_excess(input)) return std::nullopt;
  std::string_view rest = input;
  const std::optional<size_t> length = style_ == Style::kSyslog ? take_length(rest) : std::nullopt;
  if (!length) return next_line(input, limit, is_at_end);

  if (rest.size() < std::min(*length, limit + 1) && !is_at_end) return std::nullopt;
  const std::string_view text = rest.substr(0, *length);
  is_at_start_ = false;
  skips_bytes_ = *length - text.size();
  input = rest.substr(text.size());
  return Message{clip(text, limit), text.size() > limit};
}

std::optional<Framer::Message> Framer::next_line(std::string_view& input, size_t limit, bool is_at_end) {
  const size_t end = find_end(input);
  const bool has_end = end != std::string_view::npos;
  std::string_view text = input.substr(0, end);
  if (text.ends_with('\r')) text.remove_suffix(1);
  const bool is_truncated = text.size() > limit;
  if (!has_end && !is_truncated && !is_at_end) return std::nullopt;
  is_at_start_ = false;
  skips_line_ = !has_end;
  input.remove_prefix(has_end ? end + 1 : input.size());
  return Message{clip(text, limit), is_truncated};
}

}  // namespace rollway::sources
