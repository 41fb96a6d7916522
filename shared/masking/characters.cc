#include "shared/masking/characters.h"

namespace rollway::masking {
namespace {

bool matches_any(std::string_view text, std::string_view words, bool is_whole) {
  for (size_t start = 0; start < words.size();) {
    const size_t end = skip(words, start, [](char c) { return c != ' '; });
    const std::string_view word = words.substr(start, end - start);
    const bool fits = is_whole ? text.size() == word.size() : text.size() >= word.size();
    if (fits && std::ranges::equal(text.substr(text.size() - word.size()), word, {}, to_lower)) return true;
    start = end + 1;
  }
  return false;
}

}  // namespace

bool is_any(std::string_view text, std::string_view words) { return matches_any(text, words, true); }

bool ends_with_any(std::string_view text, std::string_view words) { return matches_any(text, words, false); }

std::string_view label_before(std::string_view text, size_t value) {
  return text.substr(
      0, skip_back(text, value, [](char c) { return c == ' ' || c == '=' || c == ':' || is_quote(c); }));
}

}  // namespace rollway::masking
