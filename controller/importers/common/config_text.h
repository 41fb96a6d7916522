#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "controller/importers/common/report.h"

namespace rollway::importers {

constexpr std::string_view kNoBreakSpace = "\u00a0";

// A configuration's text without a BOM, and with LF for every line ending. Throws LineError for UTF-16.
std::string normalise_text(std::string_view bytes);
// The same for a file. Throws Error if it cannot be read, or is over 1 MiB.
std::string read_configuration(const std::string& path);

void append_utf8(uint32_t character, std::string& text);
// Takes the digits that follow a \u, and with them the second half of a surrogate pair. Throws Error.
uint32_t take_utf16_escape(std::string_view& text);

// A cursor for the readers of languages with brackets. It views the text.
class TextCursor {
 public:
  explicit TextCursor(std::string_view text) : rest_(text) {}

  std::string_view rest() const { return rest_; }
  bool at_end() const { return rest_.empty(); }
  char peek() const { return rest_.empty() ? '\0' : rest_[0]; }
  uint32_t line() const { return line_; }

  std::string take(size_t size);
  bool take(std::string_view text);
  std::string take_while(std::string_view characters);
  std::string take_until(std::string_view characters);

  // "expected `what`, but found ..."
  LineError expected(std::string_view what) const;

  // Counts one level of nesting while it lives, and throws LineError past the limit.
  class Nesting {
   public:
    explicit Nesting(TextCursor& cursor);
    ~Nesting() { --cursor_.depth_; }
    Nesting(const Nesting&) = delete;
    Nesting& operator=(const Nesting&) = delete;

   private:
    TextCursor& cursor_;
  };

 private:
  std::string_view rest_;
  uint32_t line_ = 1;
  size_t depth_ = 0;
};

}  // namespace rollway::importers
