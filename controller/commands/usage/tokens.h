#pragma once

#include <string>
#include <string_view>
#include <vector>

// Splits a message into the words that stay the same and the values that vary. All of this is pure.
namespace rollway::commands {

struct Token {
  enum class Kind {
    kVariable,  // one or more values in a row, such as a time, a number or an address
    kWord,
    kValue,    // a word after "=", which is likely to vary
    kKeyword,  // a level, or an HTTP method or path, which tells messages apart even if little else does
  };

  Kind kind;
  // Its place in the line.
  size_t start;
  size_t end;

  bool is_variable() const { return kind == Kind::kVariable; }
  std::string_view in(std::string_view line) const { return line.substr(start, end - start); }
};

// A run of characters between spaces and punctuation such as `=`, `,` and brackets. Returns the first at or
// after `position`, and moves that past it. It is empty at the end of the line.
std::string_view next_word(std::string_view line, size_t& position);

// The part of a record that is grouped: its first line that is not blank, up to a limit.
std::string_view first_line(std::string_view record);

// Past a limit, the rest of the line is one variable.
std::vector<Token> tokenize(std::string_view line);

// Makes one token a variable, and joins it to the variables beside it.
void make_variable(std::vector<Token>& tokens, size_t index);

// The line with "<*>" for each variable.
std::string pattern_text(std::string_view line, const std::vector<Token>& tokens);

// A regex for the records whose first line has this pattern. It holds neither "${" nor "%{".
std::string pattern_regex(std::string_view line, const std::vector<Token>& tokens);

}  // namespace rollway::commands
