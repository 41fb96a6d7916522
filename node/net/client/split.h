#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "shared/event/batch.h"

// What the protocols of other tools have in common.
namespace rollway {

// `bytes` must have four.
inline uint32_t load_big_endian(std::string_view bytes) {
  uint32_t value = 0;
  for (size_t i = 0; i < 4; ++i) value = value << 8 | static_cast<uint8_t>(bytes[i]);
  return value;
}

inline void append_big_endian(uint32_t value, std::string& out) {
  for (int shift = 24; shift >= 0; shift -= 8) out.push_back(static_cast<char>(value >> shift));
}

// Consecutive parts of at most `most_events`, and with bodies of about a mebibyte at most.
std::vector<BatchPtr> split_by_count(const BatchPtr& batch, size_t most_events);

}  // namespace rollway
