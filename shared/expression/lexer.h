#pragma once

#include <string_view>

#include "shared/expression/datum.h"

namespace rollway::expression {

struct Token {
  enum class Form : uint8_t { kEnd, kLiteral, kName, kQuotedName, kSymbol };

  Form form = Form::kEnd;
  std::string_view text;  // as written; a quoted name without its backticks
  // An int has no sign yet, and its magnitude is natural().
  Datum literal = Datum::null();
  size_t start = 0;
  size_t end = 0;
};

// Splits an expression into tokens. They view `source` and `arena`.
class Lexer {
 public:
  Lexer(std::string_view source, Arena& arena) : source_(source), arena_(arena) {}

  // Throws SourceError.
  [[gnu::cold]] Token next();

 private:
  char peek(size_t ahead = 0) const { return at_ + ahead < source_.size() ? source_[at_ + ahead] : '\0'; }
  bool take(std::string_view text);
  void skip_blanks();
  void skip_digits(bool is_hex = false);
  void read_word(Token& token);
  void read_quoted_name(Token& token);
  void read_symbol();
  Datum read_number();
  Datum read_text(bool is_raw, bool is_bytes);
  void read_escape(bool is_bytes, std::string& text);

  std::string_view source_;
  Arena& arena_;
  size_t at_ = 0;
};

}  // namespace rollway::expression
