#include "shared/json/escape.h"

#include <algorithm>
#include <cstdint>
#include <cstring>

namespace rollway {
namespace {

// Whether none of eight bytes is a quote, a backslash, a control character or beyond ASCII.
bool is_plain(uint64_t word) {
  constexpr uint64_t kOnes = 0x0101010101010101;
  const uint64_t suspects =
      word | (word - 0x20 * kOnes) | ((word ^ ('"' * kOnes)) - kOnes) | ((word ^ ('\\' * kOnes)) - kOnes);
  return (suspects & (0x80 * kOnes)) == 0;
}

// The length of the well-formed multi-byte sequence that starts `text`, or 0.
size_t sequence_length(std::string_view text) {
  const auto byte = [text](size_t i) { return static_cast<unsigned char>(text[i]); };
  const unsigned lead = byte(0);
  const size_t length = lead >= 0xF0 ? 4 : lead >= 0xE0 ? 3 : 2;
  if (lead < 0xC2 || lead > 0xF4 || text.size() < length) return 0;
  // The second byte's range rules out overlong forms, surrogates and values past U+10FFFF.
  const unsigned lowest = lead == 0xE0 ? 0xA0 : lead == 0xF0 ? 0x90 : 0x80;
  const unsigned highest = lead == 0xED ? 0x9F : lead == 0xF4 ? 0x8F : 0xBF;
  if (byte(1) < lowest || byte(1) > highest) return 0;
  for (size_t i = 2; i < length; ++i) {
    if ((byte(i) & 0xC0) != 0x80) return 0;
  }
  return length;
}

char* write_escape(char c, char* out) {
  constexpr std::string_view kSpecial = "\"\\\n\r\t";
  *out++ = '\\';
  if (const size_t index = kSpecial.find(c); index != std::string_view::npos) {
    *out++ = "\"\\nrt"[index];
    return out;
  }
  out = std::copy_n("u00", 3, out);
  *out++ = "01"[c >> 4];
  *out++ = "0123456789abcdef"[c & 15];
  return out;
}

}  // namespace

char* write_json_string(std::string_view text, char* out, size_t& replaced) {
  *out++ = '"';
  while (!text.empty()) {
    for (uint64_t word = 0; text.size() >= sizeof word; text.remove_prefix(sizeof word)) {
      std::memcpy(&word, text.data(), sizeof word);
      if (!is_plain(word)) break;
      std::memcpy(out, &word, sizeof word);
      out += sizeof word;
    }
    for (size_t left = 8; left > 0 && !text.empty(); --left) {
      const auto byte = static_cast<unsigned char>(text[0]);
      size_t length = 1;
      if (byte < 0x20 || byte == '"' || byte == '\\') {
        out = write_escape(text[0], out);
      } else if (byte < 0x80) {
        *out++ = text[0];
      } else if (const size_t whole = sequence_length(text)) {
        out = std::copy_n(text.data(), whole, out);
        length = whole;
      } else {
        out = std::copy_n("\xEF\xBF\xBD", 3, out);
        ++replaced;
      }
      text.remove_prefix(length);
    }
  }
  *out++ = '"';
  return out;
}

}  // namespace rollway
