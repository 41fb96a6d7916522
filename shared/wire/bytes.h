#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "shared/base/error.h"

// Little-endian integers and LEB128 varints, the parts of every binary format here.
namespace rollway::wire {

template <typename Integer>
void store_fixed(Integer value, char* out) {
  for (size_t i = 0; i < sizeof(Integer); ++i) out[i] = static_cast<char>(value >> (8 * i));
}

template <typename Integer>
void append_fixed(Integer value, std::string& out) {
  out.resize(out.size() + sizeof(Integer));
  store_fixed(value, out.data() + out.size() - sizeof(Integer));
}

inline void append_varint(uint64_t value, std::string& out) {
  for (; value >= 0x80; value >>= 7) out.push_back(static_cast<char>(value | 0x80));
  out.push_back(static_cast<char>(value));
}

// Avro's and Protobuf's signed varint, which keeps small negative numbers short.
inline void append_zigzag(int64_t value, std::string& out) {
  append_varint(static_cast<uint64_t>(value) << 1 ^ static_cast<uint64_t>(value >> 63), out);
}

// `bytes` must have four.
inline uint32_t load_big_endian(std::string_view bytes) {
  uint32_t value = 0;
  for (size_t i = 0; i < 4; ++i) value = value << 8 | static_cast<uint8_t>(bytes[i]);
  return value;
}

inline void append_big_endian(uint32_t value, std::string& out) {
  for (int shift = 24; shift >= 0; shift -= 8) out.push_back(static_cast<char>(value >> shift));
}

// Reads from the front of untrusted bytes, and throws Error rather than pass their end.
class ByteReader {
 public:
  explicit ByteReader(std::string_view bytes) : rest_(bytes) {}

  std::string_view rest() const { return rest_; }

  std::string_view take(uint64_t size) {
    if (size > rest_.size()) throw Error("the data ends too early");
    const std::string_view taken(rest_.data(), size);
    rest_.remove_prefix(size);
    return taken;
  }

  template <typename Integer>
  Integer fixed() {
    const std::string_view bytes = take(sizeof(Integer));
    uint64_t value = 0;
    for (size_t i = 0; i < sizeof(Integer); ++i) value |= uint64_t{static_cast<uint8_t>(bytes[i])} << (8 * i);
    return static_cast<Integer>(value);
  }

  int64_t zigzag() {
    const uint64_t value = varint();
    return static_cast<int64_t>(value >> 1 ^ -(value & 1));
  }

  uint64_t varint() {
    uint64_t value = 0;
    for (int shift = 0; shift < 64; shift += 7) {
      const auto byte = static_cast<uint8_t>(take(1)[0]);
      value |= static_cast<uint64_t>(byte & 0x7F) << shift;
      if (byte < 0x80) return value;
    }
    throw Error("a number is longer than 64 bits");
  }

 private:
  std::string_view rest_;
};

}  // namespace rollway::wire
