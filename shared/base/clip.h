#pragma once

#include <string_view>

namespace rollway {

// At most `limit` bytes of `text`, ending between two UTF-8 characters.
inline std::string_view clip(std::string_view text, size_t limit) {
  if (text.size() <= limit) return text;
  for (size_t back = 0; back <= 3 && back <= limit; ++back) {
    if ((text[limit - back] & 0xC0) != 0x80) return text.substr(0, limit - back);
  }
  return text.substr(0, limit);
}

}  // namespace rollway
