#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>

#include "shared/json/escape.h"

namespace rollway::text {

inline bool is_ascii(char c) { return static_cast<unsigned char>(c) < 0x80; }

inline void append_utf8(uint32_t character, std::string& text) {
  const int more = character < 0x80 ? 0 : character < 0x800 ? 1 : character < 0x10000 ? 2 : 3;
  text += static_cast<char>(more == 0 ? character : (0xFF80U >> more) | (character >> (6 * more)));
  for (int i = more - 1; i >= 0; --i) text += static_cast<char>(0x80 | ((character >> (6 * i)) & 0x3F));
}

inline bool is_utf8(std::string_view text) {
  if (std::ranges::all_of(text, is_ascii)) return true;
  std::string escaped(json_string_room(text.size()), '\0');
  size_t replaced = 0;
  write_escaped(text, escaped.data(), replaced);
  return replaced == 0;
}

// If `text` is not UTF-8 from `start` on, each byte there beyond ASCII becomes `mark`.
inline void force_utf8(std::string& text, size_t start, char mark) {
  if (!is_utf8(std::string_view(text).substr(start)))
    std::replace_if(text.begin() + start, text.end(), [](char c) { return !is_ascii(c); }, mark);
}

}  // namespace rollway::text
