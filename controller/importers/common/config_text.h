#pragma once

#include <algorithm>
#include <cctype>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "controller/importers/common/report.h"

// Reading a configuration's text, and splitting it into tokens.
namespace rollway::importers {

using Strings = std::vector<std::string>;
// Declare one as const: GCC 12 cannot make it constexpr.
using WordTable = std::initializer_list<std::pair<std::string_view, std::string_view>>;

constexpr std::string_view kNoBreakSpace = "\u00a0";

// The text without a BOM, and with LF for every line ending. Throws LineError for UTF-16.
std::string normalise_text(std::string_view bytes);
// The same for a file. Throws Error if it cannot be read, or is over 1 MiB.
std::string read_configuration(const std::string& path);

// Takes the digits that follow a \u, and with them the second half of a surrogate pair. Throws Error.
uint32_t take_utf16_escape(std::string_view& text);

// The parts between any of the separators, without empty ones.
Strings words_of(std::string_view text, std::string_view separators = " \t\n\r\f");
// The value for `word`, if the table has that key.
std::optional<std::string_view> look_up(std::string_view word, WordTable table);

// `part` is a text or a character.
bool contains(std::string_view text, const auto& part) { return text.find(part) != std::string_view::npos; }
inline bool is_letter(char c) { return std::isalpha(static_cast<unsigned char>(c)) != 0; }
inline bool is_alphanumeric(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0; }

template <typename Words = std::initializer_list<std::string_view>>
bool is_among(std::string_view word, const Words& words) {
  return std::find(words.begin(), words.end(), word) != words.end();
}

// A position in a text, for the recursive-descent parsers. The text must outlive it.
class TextCursor {
 public:
  explicit TextCursor(std::string_view text) : rest_(text) {}

  std::string_view rest() const { return rest_; }
  bool at_end() const { return rest_.empty(); }
  char peek() const { return rest_.empty() ? '\0' : rest_[0]; }
  uint32_t line() const { return line_; }

  std::string take(size_t size);
  bool take(std::string_view text);
  std::string take_while(std::string_view characters) { return take(rest_.find_first_not_of(characters)); }
  std::string take_until(std::string_view characters) { return take(rest_.find_first_of(characters)); }

  // "expected `what`, but found ..."
  LineError expected(std::string_view what) const;

  // Counts one level of nesting while it lives. Throws LineError before the stack can overflow.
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
