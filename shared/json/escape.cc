#include "shared/json/escape.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>

namespace rollway {
namespace {

// The compiler turns operations on this into SSE2 or NEON, or where it has neither into plain code.
using Block = int8_t __attribute__((vector_size(16)));
using Halves = std::array<uint64_t, 2>;

// How many of its bytes, from the first, are ASCII that needs no escape.
[[gnu::always_inline]] inline size_t plain_count(Block bytes) {
  const auto special = std::bit_cast<Halves>((bytes < 0x20) | (bytes == '"') | (bytes == '\\'));
  if ((special[0] | special[1]) == 0) return sizeof bytes;
  const uint64_t half = special[0] != 0 ? special[0] : special[1];
  const int bits =
      std::endian::native == std::endian::little ? std::countr_zero(half) : std::countl_zero(half);
  return (special[0] != 0 ? 0 : 8) + bits / 8;
}

template <typename Word>
Word copy_word(const char* in, char* out) {
  Word word;
  std::memcpy(&word, in, sizeof word);
  std::memcpy(out, &word, sizeof word);
  return word;
}

bool is_plain(char c) { return static_cast<int8_t>(c) >= 0x20 && c != '"' && c != '\\'; }

// Copies the start of `text` that needs no escape, and perhaps more, and returns that start's length.
// A last piece overlaps the one before it, so that nothing outside `text` is read.
size_t copy_plain(std::string_view text, char* out) {
  const char* in = text.data();
  const size_t size = text.size();
  if (size >= sizeof(Block)) {
    const size_t last = size - sizeof(Block);
    for (size_t at = 0; at < last; at += sizeof(Block)) {
      const size_t count = plain_count(copy_word<Block>(in + at, out + at));
      if (count < sizeof(Block)) return at + count;
    }
    return last + plain_count(copy_word<Block>(in + last, out + last));
  }
  if (size >= 4) {
    using Quarters = uint32_t __attribute__((vector_size(16)));
    const auto quarter = [=](size_t at) { return copy_word<uint32_t>(in + at, out + at); };
    const size_t inward = size >= 8 ? 4 : 0;
    const Quarters all = {quarter(0), quarter(inward), quarter(size - 4 - inward), quarter(size - 4)};
    if (plain_count(std::bit_cast<Block>(all)) == sizeof(Block)) return size;
  }
  size_t count = 0;
  for (; count < size && is_plain(in[count]); ++count) out[count] = in[count];
  return count;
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
  *out++ = '\\';
  if (const char letter = c == '\n' ? 'n' : c == '\t' ? 't' : c == '\r' ? 'r' : c; letter >= 0x20) {
    *out++ = letter;
    return out;
  }
  out = std::copy_n("u00", 3, out);
  *out++ = "01"[c >> 4];
  *out++ = "0123456789abcdef"[c & 15];
  return out;
}

// Takes from `text` the characters up to the next plain one. Apart, so that the common path stays short.
[[gnu::noinline]] char* write_special(std::string_view& text, char* out, size_t& replaced) {
  do {
    size_t length = 1;
    if (static_cast<unsigned char>(text[0]) < 0x80) {
      out = write_escape(text[0], out);
    } else if (const size_t whole = sequence_length(text)) {
      out = std::copy_n(text.data(), whole, out);
      length = whole;
    } else {
      out = std::copy_n("\xEF\xBF\xBD", 3, out);
      ++replaced;
    }
    text.remove_prefix(length);
  } while (!text.empty() && !is_plain(text[0]));
  return out;
}

}  // namespace

char* write_json_string(std::string_view text, char* out, size_t& replaced) {
  *out++ = '"';
  while (true) {
    const size_t plain = copy_plain(text, out);
    out += plain;
    if (plain == text.size()) break;
    std::string_view rest = text.substr(plain);
    out = write_special(rest, out, replaced);
    text = rest;
  }
  *out++ = '"';
  return out;
}

}  // namespace rollway
