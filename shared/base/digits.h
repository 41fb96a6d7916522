#pragma once

#include <charconv>
#include <optional>
#include <string_view>

namespace rollway {

inline bool starts_with_digit(std::string_view text) {
  return !text.empty() && text[0] >= '0' && text[0] <= '9';
}

// The number, if the whole of `text` is one. An integer may be given a base.
template <typename T>
std::optional<T> parse_number(std::string_view text, auto... base) {
  T number{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number, base...);
  return error == std::errc() && end == text.end() ? std::optional(number) : std::nullopt;
}

// Takes the number of a regex's group from `text`, which starts with a digit. As in Java, further digits
// belong to the number for as long as it names a group.
inline size_t take_group_number(std::string_view& text, size_t group_count) {
  size_t group = 0;
  do {
    group = 10 * group + (text[0] - '0');
    text.remove_prefix(1);
  } while (starts_with_digit(text) && 10 * group + (text[0] - '0') <= group_count);
  return group;
}

}  // namespace rollway
