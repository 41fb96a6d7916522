#pragma once

#include <algorithm>
#include <string_view>

// Steps for reading a syslog header. Each takes what it reads from the front of `text`.
namespace rollway::sources::syslog {

inline bool is_digit(char c) { return c >= '0' && c <= '9'; }
inline bool is_capital(char c) { return c >= 'A' && c <= 'Z'; }
inline bool is_letter(char c) { return is_capital(c) || (c >= 'a' && c <= 'z'); }
inline bool is_one_of(char c, std::string_view set) { return set.find(c) != std::string_view::npos; }

inline bool skip(std::string_view& text, std::string_view prefix) {
  const bool found = text.starts_with(prefix);
  if (found) text.remove_prefix(prefix.size());
  return found;
}

template <typename Test>
std::string_view take_while(std::string_view& text, Test test) {
  const std::string_view taken = text.substr(0, std::ranges::find_if_not(text, test) - text.begin());
  text.remove_prefix(taken.size());
  return taken;
}

inline bool skip_spaces(std::string_view& text) {
  return !take_while(text, [](char c) { return c == ' '; }).empty();
}

inline std::string_view take_until(std::string_view& text, std::string_view ends) {
  const std::string_view taken = text.substr(0, text.find_first_of(ends));
  text.remove_prefix(taken.size());
  return taken;
}

// Also takes one space after the word.
inline std::string_view take_word(std::string_view& text) {
  const std::string_view word = text.substr(0, text.find(' '));
  text.remove_prefix(std::min(word.size() + 1, text.size()));
  return word;
}

}  // namespace rollway::sources::syslog
