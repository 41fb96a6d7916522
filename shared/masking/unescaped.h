#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace rollway::masking {

// A text with its JSON escapes and its percent-encoding undone, at any depth of nesting, and the way from
// offsets in one form to those in the other. No offset that it gives lies inside an escape.
// A terminal's colour code becomes a space, since its last letter would join the word after it.
// Typographic spaces and dashes, which text copied from a page has, become plain ones.
class Unescaped {
 public:
  static constexpr char kEscape = 0x1B;
  // What the UTF-8 of those spaces and dashes starts with.
  static constexpr char kLatinLead = '\xC2';
  static constexpr char kPunctuationLead = '\xE2';
  // One level of percent-encoding, in what depth() gives. It is more than JSON's levels add up to.
  static constexpr int kPercentDepth = 8;

  // Takes `raw` as it is. It must outlive the use of this object.
  void reset(std::string_view raw);
  // Undoes the escapes, and returns whether there were any.
  bool decode();

  std::string_view text() const { return escapes_.empty() ? raw_ : decoded_; }
  // How deeply the character was escaped: 0 for `"`, 1 for `\"`, 2 for `\\\"`, kPercentDepth for `%22`.
  // A delimiter that is deeper than the one that opened a value is part of the value.
  int depth(size_t at) const;

  size_t to_raw(size_t at) const;
  // An offset inside an escape moves to its start, or with `is_end` to its end.
  size_t from_raw(size_t raw_at, bool is_end) const;

 private:
  struct Escape {
    size_t raw_start;
    size_t start;
    uint8_t raw_size;
    uint8_t size;
    uint8_t depth;
  };

  // Each returns where the search for escapes goes on.
  size_t decode_backslashes(size_t at);
  size_t decode_percent(size_t at);
  size_t decode_typographic(size_t at);
  size_t add(size_t raw_start, size_t raw_end, std::string_view character, int depth = 0);
  size_t copied() const {
    return escapes_.empty() ? 0 : escapes_.back().raw_start + escapes_.back().raw_size;
  }

  std::string_view raw_;
  std::string decoded_;
  std::vector<Escape> escapes_;
};

}  // namespace rollway::masking
