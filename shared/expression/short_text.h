#pragma once

#include <cstring>
#include <string_view>

#include "shared/event/value.h"

// Comparisons for short text, which every condition makes. Unlike same_key() they never call memcmp().
namespace rollway::expression {

// string_view::find() is the fastest search for a part up to this size, and may be quadratic for a longer
// one.
constexpr size_t kMaxShortPart = 32;

[[gnu::always_inline]] inline bool same_bytes(const char* a, const char* b, size_t size) {
  if (size >= 8) {
    for (size_t at = 0; at + 8 < size; at += 8) {
      if (std::memcmp(a + at, b + at, 8) != 0) return false;
    }
    return std::memcmp(a + size - 8, b + size - 8, 8) == 0;
  }
  if (size >= 4) return std::memcmp(a, b, 4) == 0 && std::memcmp(a + size - 4, b + size - 4, 4) == 0;
  return size == 0 || (a[0] == b[0] && a[size / 2] == b[size / 2] && a[size - 1] == b[size - 1]);
}

[[gnu::always_inline]] inline bool same_text(std::string_view a, std::string_view b) {
  return a.size() == b.size() && same_bytes(a.data(), b.data(), a.size());
}

// The member with this key, which is not empty, or nullptr.
const Member* find_member(std::span<const Member> members, std::string_view key);

}  // namespace rollway::expression
