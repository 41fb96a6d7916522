#include "shared/json/escape.h"

#include <algorithm>
#include <bit>
#include <cstdint>

namespace rollway {
namespace {

bool is_plain(char c) { return static_cast<int8_t>(c) >= 0x20 && c != '"' && c != '\\'; }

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

// What follows the backslash in the short escape of an ASCII character, or a control character if it has
// none.
char escape_letter(char c) { return c == '\n' ? 'n' : c == '\t' ? 't' : c == '\r' ? 'r' : c; }

char* write_escape(char c, char* out) {
  *out++ = '\\';
  if (const char letter = escape_letter(c); letter >= 0x20) {
    *out++ = letter;
    return out;
  }
  out = std::copy_n("u00", 3, out);
  *out++ = "01"[c >> 4];
  *out++ = "0123456789abcdef"[c & 15];
  return out;
}

}  // namespace

size_t json_string_size(std::string_view text) {
  size_t size = text.size() + 2;
  for (size_t at = 0; at < text.size();) {
    if (text.size() - at >= sizeof(ByteBlock) && is_plain(text[at])) {
      at += std::countr_zero(special_bits(load_word<ByteBlock>(&text[at])) | 1U << sizeof(ByteBlock));
    } else if (static_cast<unsigned char>(text[at]) < 0x80) {
      if (!is_plain(text[at])) size += escape_letter(text[at]) >= 0x20 ? 1 : 5;
      ++at;
    } else if (const size_t whole = sequence_length(text.substr(at))) {
      at += whole;
    } else {
      size += 2;
      ++at;
    }
  }
  return size;
}

char* write_escaped(std::string_view text, char* out, size_t& replaced) {
  while (!text.empty()) {
    size_t length = 1;
    if (is_plain(text[0])) {
      length = text.size() > sizeof(ByteBlock) ? copy_plain(text, out) : 1;
      *out = text[0];
      out += length;
    } else if (static_cast<unsigned char>(text[0]) < 0x80) {
      out = write_escape(text[0], out);
    } else if (const size_t whole = sequence_length(text)) {
      for (length = 0; length < whole; ++length) *out++ = text[length];
    } else {
      out = std::copy_n("\xEF\xBF\xBD", 3, out);
      ++replaced;
    }
    text.remove_prefix(length);
  }
  return out;
}

size_t valid_utf8_size(std::string_view text) {
  size_t at = 0;
  while (at < text.size()) {
    if (text.size() - at >= sizeof(ByteBlock) && bits_of(load_word<ByteBlock>(&text[at]) < 0) == 0) {
      at += sizeof(ByteBlock);
    } else if (static_cast<unsigned char>(text[at]) < 0x80) {
      ++at;
    } else if (const size_t whole = sequence_length(text.substr(at))) {
      at += whole;
    } else {
      break;
    }
  }
  return at;
}

std::string repair_utf8(std::string_view text, size_t& replaced) {
  std::string repaired;
  for (size_t valid = valid_utf8_size(text); valid < text.size(); valid = valid_utf8_size(text)) {
    repaired.append(text.substr(0, valid)).append("\xEF\xBF\xBD");
    text.remove_prefix(valid + 1);
    ++replaced;
  }
  return repaired.append(text);
}

char* write_json_string(std::string_view text, char* out, size_t& replaced) {
  *out++ = '"';
  out = write_escaped(text, out, replaced);
  *out++ = '"';
  return out;
}

}  // namespace rollway
