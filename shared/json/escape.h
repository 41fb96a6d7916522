#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "shared/json/byte_block.h"

namespace rollway {

// Room that is enough for write_json_string with any text of this size.
constexpr size_t json_string_room(size_t size) { return 6 * size + 2; }

// Exactly the room that it needs for this text.
size_t json_string_size(std::string_view text);

// Writes `text` as a JSON string with its quotes, and returns the end. Valid for any bytes: each one
// that is not part of well-formed UTF-8 becomes U+FFFD, and is counted in `replaced`.
char* write_json_string(std::string_view text, char* out, size_t& replaced);

// The same without the quotes.
char* write_escaped(std::string_view text, char* out, size_t& replaced);

// The length of the longest start of `text` that is well-formed UTF-8.
size_t valid_utf8_size(std::string_view text);
// `text` with U+FFFD for each byte that is not part of well-formed UTF-8, counted in `replaced`.
std::string repair_utf8(std::string_view text, size_t& replaced);

// Copies a start of `text` that needs no escape, and returns its length: the whole text's if none of it
// needs one. It may write to all of the first text.size() bytes at `out`.
[[gnu::always_inline]] inline size_t copy_plain(std::string_view text, char* out) {
  const size_t size = text.size();
  // A last piece overlaps the one before it, so that nothing outside `text` is read.
  const auto copy = [in = text.data(), out]<typename Word>(Word word, size_t at) {
    std::memcpy(&word, in + at, sizeof word);
    std::memcpy(out + at, &word, sizeof word);
    return word;
  };
  if (size > sizeof(ByteBlock)) {
    const size_t last = size - sizeof(ByteBlock);
    for (size_t at = 0; at < last; at += sizeof(ByteBlock)) {
      if (const uint32_t bits = special_bits(copy(ByteBlock{}, at))) return at + std::countr_zero(bits);
    }
    const uint32_t bits = special_bits(copy(ByteBlock{}, last));
    return bits == 0 ? size : last + std::countr_zero(bits);
  }
  using Halves = uint64_t __attribute__((vector_size(16)));
  if (size >= 8) {
    const Halves all = {copy(uint64_t{}, 0), copy(uint64_t{}, size - 8)};
    return special_bits(std::bit_cast<ByteBlock>(all)) == 0 ? size : 0;
  }
  uint64_t all = 0x2020202020202020;
  if (size >= 4) {
    all = uint64_t{copy(uint32_t{}, 0)} << 32 | copy(uint32_t{}, size - 4);
  } else if (size > 0) {
    all = all << 24 | copy(uint8_t{}, 0) << 16 | copy(uint8_t{}, size / 2) << 8 | copy(uint8_t{}, size - 1);
  }
  return (special_bits(std::bit_cast<ByteBlock>(Halves{all, 0})) & 0xFF) == 0 ? size : 0;
}

}  // namespace rollway
