#pragma once

#include <string>
#include <string_view>

#include "shared/masking/secret.h"

namespace rollway::masking {

// What is written in place of a secret: [card], [card:1111] or [card#HASH]. No mask has a character that JSON
// would escape.
struct MaskStyle {
  enum class Method : uint8_t { kReplace, kKeepLast, kHash };
  static constexpr size_t kMaxKeptDigits = 6;

  void append(Kind kind, std::string_view secret, std::string& out) const;
  // Whether the span lies within a mask of any method, which must not be masked again.
  bool is_masked(std::string_view text, Span span) const;

  Method method = Method::kReplace;
  std::string replacement;  // in place of the kind's name in brackets, unless it is empty
  size_t kept_digits = 4;
  std::string key;
};

}  // namespace rollway::masking
