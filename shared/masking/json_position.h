#pragma once

#include <array>
#include <string_view>

#include "shared/masking/secret.h"

namespace rollway::masking {

// Follows the strings and brackets of a text that may be JSON or hold some, also JSON inside a JSON string.
// For a valid document, whether it is in a string is exact.
class JsonPosition {
 public:
  explicit JsonPosition(std::string_view text) : text_(text) {}

  // Only forwards, and not into an escape.
  void move_to(size_t offset);

  // How many strings it is in.
  size_t depth() const { return depth_; }
  // The whole number that `span`, which starts here, is part of, if that is a value in a list or an object.
  Span bare_number(Span span) const;
  // A quote as it must be written here.
  std::string_view quote() const;

 private:
  static constexpr size_t kMaxDepth = 4;

  std::string_view text_;
  size_t at_ = 0;
  size_t backslashes_ = 0;
  size_t depth_ = 0;
  std::array<size_t, kMaxDepth + 1> open_brackets_{};  // at each depth
};

// Whether it can be part of a number, `true`, `false` or `null`.
bool is_literal_part(char c);

}  // namespace rollway::masking
