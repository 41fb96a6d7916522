#pragma once

#include <bitset>
#include <optional>
#include <string>
#include <string_view>

#include "shared/event/value.h"

namespace rollway::interceptors {

// Reads `key=value` pairs, as in logfmt, from among other words. Any thread may use it.
class PairReader {
 public:
  PairReader(std::string_view pair_separators, std::string value_separator);

  // Takes the next pair from `text`. It views `text` or `arena`.
  std::optional<Member> next(std::string_view& text, Arena& arena) const;

 private:
  bool is_separator(char c) const { return is_separator_[static_cast<unsigned char>(c)]; }
  size_t closing_quote(std::string_view text) const;
  std::string_view take_key(std::string_view& text, Arena& arena) const;
  std::string_view take_value(std::string_view& text, Arena& arena) const;

  std::bitset<256> is_separator_;
  std::string value_separator_;
};

// An object in which a repeated key has the list of its values.
Value object_of_pairs(std::span<const Member> pairs, Arena& arena);

}  // namespace rollway::interceptors
