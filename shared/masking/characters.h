#pragma once

#include <algorithm>
#include <string_view>

// Tests on ASCII text, which do not depend on the locale.
namespace rollway::masking {

constexpr char to_lower(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c | 0x20) : c; }
constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool is_upper(char c) { return c >= 'A' && c <= 'Z'; }
constexpr bool is_letter(char c) { return (c | 0x20) >= 'a' && (c | 0x20) <= 'z'; }
constexpr bool is_alnum(char c) { return is_digit(c) || is_letter(c); }
constexpr bool is_hex(char c) { return is_digit(c) || ((c | 0x20) >= 'a' && (c | 0x20) <= 'f'); }
// The alphabet of base64url, which most keys and names use.
constexpr bool is_word(char c) { return is_alnum(c) || c == '_' || c == '-'; }
// Also a control character.
constexpr bool is_space(char c) { return static_cast<unsigned char>(c) <= ' '; }
constexpr bool is_quote(char c) { return c == '"' || c == '\''; }
constexpr bool is_one_of(char c, std::string_view set) { return std::ranges::find(set, c) != set.end(); }

// NUL outside the text, also at an offset that has wrapped below 0.
constexpr char char_at(std::string_view text, size_t at) { return at < text.size() ? text[at] : '\0'; }

// The end of the characters from `at` on that pass the test.
constexpr size_t skip(std::string_view text, size_t at, const auto& test) {
  while (at < text.size() && test(text[at])) ++at;
  return at;
}

// The start of the characters before `end` that pass the test.
constexpr size_t skip_back(std::string_view text, size_t end, const auto& test) {
  while (end > 0 && test(text[end - 1])) --end;
  return end;
}

// These two ignore the case of `text`. The words are in lower case, with a space between each two.
bool is_any(std::string_view text, std::string_view words);
bool ends_with_any(std::string_view text, std::string_view words);

// The text before a value, without the quotes, spaces and signs that lead from a name to it.
std::string_view label_before(std::string_view text, size_t value);

}  // namespace rollway::masking
