#include "shared/masking/json_position.h"

#include <bit>

#include "shared/masking/characters.h"

namespace rollway::masking {

bool is_literal_part(char c) { return is_alnum(c) || c == '.' || c == '-' || c == '+'; }

void JsonPosition::move_to(size_t offset) {
  for (; at_ < offset; ++at_) {
    const char c = text_[at_];
    if (c == '"') {
      // A quote inside n strings has 2^n - 1 backslashes of its own.
      const size_t level = std::countr_one(backslashes_);
      if (level < depth_) {
        depth_ = level;
      } else if (level == depth_ && depth_ < kMaxDepth) {
        open_brackets_[++depth_] = 0;
      }
    } else if (c == '[' || c == '{') {
      ++open_brackets_[depth_];
    } else if ((c == ']' || c == '}') && open_brackets_[depth_] > 0) {
      --open_brackets_[depth_];
    }
    backslashes_ = c == '\\' ? backslashes_ + 1 : 0;
  }
}

Span JsonPosition::bare_number(Span span) const {
  constexpr size_t kMaxNumberSize = 64;
  const auto is_number_part = [](char c) { return is_digit(c) || is_one_of(c, ".-+eE"); };
  if (open_brackets_[depth_] == 0) return {};
  const size_t first = span.start - std::min(span.start, kMaxNumberSize);
  const std::string_view near = text_.substr(first, span.end - first + kMaxNumberSize);
  const size_t start = skip_back(near, span.start - first, is_number_part);
  const size_t end = skip(near, start, is_number_part);
  const std::string_view number = near.substr(start, end - start);
  // 4111-1111-… is text.
  if (first + end < span.end || !is_digit(number.back()) || std::ranges::count(number, '.') > 1 ||
      std::ranges::count(number.substr(1), '-') > 1)
    return {};
  // Inside a string, a line break is an escape.
  const auto is_break = [&](size_t at) {
    return char_at(near, at) == '\\' && is_one_of(char_at(near, at + 1), "nrt");
  };
  size_t before = start;
  while (is_break((before = skip_back(near, before, is_space)) - 2)) before -= 2;
  size_t after = end;
  while (is_break(after = skip(near, after, is_space))) after += 2;
  const char opener = char_at(near, before - 1);
  const bool follows_key = opener == ':' && char_at(near, skip_back(near, before - 1, is_space) - 1) == '"';
  const bool is_value =
      (follows_key || opener == '[' || opener == ',') && is_one_of(char_at(near, after), ",]}");
  return is_value ? Span{first + start, first + end} : Span{};
}

std::string_view JsonPosition::quote() const {
  constexpr std::string_view kDeepest = R"(\\\\\\\\\\\\\\\")";
  static_assert(kDeepest.size() == 1 << kMaxDepth);
  return kDeepest.substr(kDeepest.size() - (size_t{1} << depth_));
}

}  // namespace rollway::masking
