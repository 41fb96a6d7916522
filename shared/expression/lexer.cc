#include "shared/expression/lexer.h"

#include <array>
#include <cctype>

#include "shared/base/digits.h"
#include "shared/base/text.h"
#include "shared/expression/source_error.h"
#include "shared/text/utf8.h"

namespace rollway::expression {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_'; }
bool is_quote(char c) { return c == '"' || c == '\''; }

// Symbols of other languages. Each comes before any that it starts with.
constexpr auto kForeignSymbols = std::to_array<std::pair<const char*, const char*>>({
    {"===", "write == to compare"},
    {"!==", "write != to compare"},
    {"=~", "write text.matches('regex')"},
    {"!~", "write !text.matches('regex')"},
    {"<>", "write != to compare"},
    {"=>", "write >= to compare, or a macro as list.exists(x, x > 0)"},
    {"=<", "write <= to compare"},
    {"??", "write field.orValue(fallback)"},
    {"?.", "write a plain dot, which allows a missing field"},
    {"%{", "name a field without %{...}"},
});

}  // namespace

Token Lexer::next() {
  skip_blanks();
  Token token{.start = at_};
  if (at_ == source_.size()) {
    token.form = Token::Form::kEnd;
  } else if (is_digit(peek()) || (peek() == '.' && is_digit(peek(1)))) {
    token.form = Token::Form::kLiteral;
    token.literal = read_number();
  } else if (is_quote(peek())) {
    token.form = Token::Form::kLiteral;
    token.literal = read_text(false, false);
  } else if (is_letter(peek()) || (peek() == '@' && is_letter(peek(1)))) {
    read_word(token);
  } else if (peek() == '`') {
    read_quoted_name(token);
  } else {
    token.form = Token::Form::kSymbol;
    read_symbol();
  }
  token.end = at_;
  if (token.form != Token::Form::kQuotedName) token.text = source_.substr(token.start, at_ - token.start);
  return token;
}

bool Lexer::take(std::string_view text) {
  if (!source_.substr(at_).starts_with(text)) return false;
  at_ += text.size();
  return true;
}

void Lexer::skip_blanks() {
  while (true) {
    at_ = std::min(source_.find_first_not_of(" \t\n\f\r", at_), source_.size());
    if (!take("//")) return;
    at_ = std::min(source_.find('\n', at_), source_.size());
  }
}

void Lexer::skip_digits(bool is_hex) {
  while (is_hex ? std::isxdigit(static_cast<unsigned char>(peek())) != 0 : is_digit(peek())) ++at_;
}

void Lexer::read_word(Token& token) {
  ++at_;
  while (is_letter(peek()) || is_digit(peek())) ++at_;
  const std::string_view word = source_.substr(token.start, at_ - token.start);
  const std::string prefix = is_quote(peek()) ? lower(word) : "";
  token.form = Token::Form::kLiteral;
  if (prefix == "r" || prefix == "b" || prefix == "br") {
    token.literal = read_text(prefix != "b", prefix != "r");
  } else if (word == "true" || word == "false") {
    token.literal = Datum::of_bool(word == "true");
  } else if (word != "null") {
    token.form = word == "in" ? Token::Form::kSymbol : Token::Form::kName;
  }
}

void Lexer::read_quoted_name(Token& token) {
  const size_t close = source_.find('`', at_ + 1);
  if (close == std::string_view::npos) throw SourceError(at_, "this name has no closing `");
  if (close == at_ + 1) throw SourceError(at_, "this name is empty");
  token.form = Token::Form::kQuotedName;
  token.text = source_.substr(at_ + 1, close - at_ - 1);
  at_ = close + 1;
}

void Lexer::read_symbol() {
  const size_t start = at_;
  for (const auto& [symbol, advice] : kForeignSymbols) {
    // `a?.5:1` is a choice between two numbers.
    if ((peek(1) != '.' || !is_digit(peek(2))) && take(symbol))
      throw SourceError(start, fmt::format("there is no {}; {}", symbol, advice));
  }
  for (const char* symbol : {"&&", "||", "==", "!=", "<=", ">="}) {
    if (take(symbol)) return;
  }
  const char c = source_[at_++];
  if (std::string_view("()[]{}.,:?+-*/%!<>").find(c) != std::string_view::npos) return;
  if (c == '=' || c == '&' || c == '|')
    throw SourceError(start, fmt::format("there is no {0}; did you mean {0}{0}?", c));
  throw SourceError(start,
                    "unexpected character; put text in 'quotes', and an unusual field name in `backticks`");
}

Datum Lexer::read_number() {
  const size_t start = at_;
  const bool is_hex = take("0x") || take("0X");
  const size_t first_digit = at_;
  skip_digits(is_hex);
  const size_t whole_end = at_;
  if (!is_hex && peek() == '.' && is_digit(peek(1))) ++at_, skip_digits();
  if (const size_t sign = peek(1) == '+' || peek(1) == '-' ? 1 : 0;
      !is_hex && (peek() == 'e' || peek() == 'E') && is_digit(peek(1 + sign))) {
    at_ += 1 + sign;
    skip_digits();
  }
  const std::string_view digits = source_.substr(first_digit, at_ - first_digit);
  const bool is_double = at_ != whole_end;
  const bool is_unsigned = !is_double && (take("u") || take("U"));
  if (is_letter(peek()) || digits.empty())
    throw SourceError(start, "this is not a number; write a duration as duration('5s')");
  if (peek() == '.' && is_digit(peek(1)))
    throw SourceError(start, "this is not a number; put text in 'quotes'");
  if (is_double) {
    if (const auto number = parse_number<double>(digits)) return Datum::of_double(*number);
    // Too small a number is zero.
    if (digits.find('-') != std::string_view::npos) return Datum::of_double(0);
  } else if (const auto number = parse_number<uint64_t>(digits, is_hex ? 16 : 10)) {
    return is_unsigned ? Datum::of_uint(*number) : Datum::of_int(static_cast<int64_t>(*number));
  }
  throw SourceError(start, "this number does not fit in 64 bits");
}

Datum Lexer::read_text(bool is_raw, bool is_bytes) {
  const size_t start = at_;
  const std::string_view quote = source_.substr(at_, peek(1) == peek() && peek(2) == peek() ? 3 : 1);
  at_ += quote.size();
  std::string text;
  while (!take(quote)) {
    if (at_ == source_.size() || (quote.size() == 1 && (peek() == '\n' || peek() == '\r')))
      throw SourceError(start, fmt::format("this text has no closing {}", quote));
    if (peek() == '\\' && !is_raw) {
      read_escape(is_bytes, text);
    } else {
      text += source_[at_++];
    }
  }
  return Datum::of_text(is_bytes ? Kind::kBytes : Kind::kString, arena_.copy(text));
}

void Lexer::read_escape(bool is_bytes, std::string& text) {
  constexpr std::string_view kLetters = "abfnrtv\\?\"'`";
  constexpr std::string_view kMeanings = "\a\b\f\n\r\t\v\\?\"'`";
  const size_t start = at_++;
  const char letter = peek();
  if (const size_t index = kLetters.find(letter); index != std::string_view::npos) {
    text += kMeanings[index];
    ++at_;
    return;
  }
  const bool is_octal = letter >= '0' && letter <= '3';
  const bool is_byte = is_octal || letter == 'x' || letter == 'X';
  const size_t size = is_octal ? 3 : is_byte ? 2 : letter == 'u' ? 4 : letter == 'U' ? 8 : 0;
  const std::string_view digits = source_.substr(is_octal || size == 0 ? at_ : ++at_, size);
  const std::optional<uint32_t> code = parse_number<uint32_t>(digits, is_octal ? 8 : 16);
  if (!code || digits.size() < size)
    throw SourceError(start, "unknown escape; write a regex as a raw string, with an r before its quote");
  if (*code > 0x10FFFF || (*code >= 0xD800 && *code <= 0xDFFF) || (is_bytes && !is_byte))
    throw SourceError(start, "this escape names no character that may stand here");
  at_ += size;
  if (is_bytes) {
    text += static_cast<char>(*code);
  } else {
    text::append_utf8(*code, text);
  }
}

}  // namespace rollway::expression
