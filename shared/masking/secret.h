#pragma once

#include <cstddef>
#include <cstdint>

namespace rollway::masking {

// Of two secrets at one place, the earlier kind names the mask.
enum class Kind : uint8_t { kToken, kCard, kEmail, kIp, kRegex };

class Kinds {
 public:
  void add(Kind kind) { bits_ |= 1U << static_cast<unsigned>(kind); }
  bool has(Kind kind) const { return (bits_ >> static_cast<unsigned>(kind) & 1) != 0; }

 private:
  unsigned bits_ = 0;
};

// The offsets of a part of a text. An empty one stands for "not found".
struct Span {
  bool is_empty() const { return end <= start; }
  size_t size() const { return end - start; }

  size_t start = 0;
  size_t end = 0;
};

struct Secret : Span {
  Kind kind = Kind::kToken;
};

}  // namespace rollway::masking
