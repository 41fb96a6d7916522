#include "shared/expression/parser.h"

#include <algorithm>
#include <array>

#include "shared/base/text.h"
#include "shared/expression/lexer.h"

namespace rollway::expression {
namespace {

using enum Syntax::Form;

struct BinaryOperator {
  const char* symbol;
  int precedence;
  Syntax::Form form;
};

constexpr auto kBinaryOperators = std::to_array<BinaryOperator>({
    {"||", 1, kOr},
    {"&&", 2, kAnd},
    {"==", 3, kComparison},
    {"!=", 3, kComparison},
    {"<", 3, kComparison},
    {"<=", 3, kComparison},
    {">", 3, kComparison},
    {">=", 3, kComparison},
    {"in", 3, kCall},
    {"+", 4, kCall},
    {"-", 4, kCall},
    {"*", 5, kCall},
    {"/", 5, kCall},
    {"%", 5, kCall},
});

// Words that other languages have for operators.
constexpr auto kForeignWords = std::to_array<std::pair<const char*, const char*>>({
    {"and", "did you mean &&?"},
    {"or", "did you mean ||?"},
    {"not", "write !(...), as in !(x in list)"},
    {"is", "write == or !=, or has(field)"},
    {"eq", "did you mean ==?"},
    {"ne", "did you mean !=?"},
    {"if", "write condition ? a : b"},
    {"like", "write text.matches('regex')"},
    {"matches", "write text.matches('regex')"},
    {"contains", "write text.contains('part')"},
    {"startswith", "write text.startsWith('start')"},
    {"endswith", "write text.endsWith('end')"},
});

// Recursive descent over CEL's grammar, with precedence climbing for the binary operators.
class Parser {
 public:
  Parser(std::string_view source, Arena& arena, std::vector<SourceWarning>& warnings)
      : lexer_(source, arena), warnings_(warnings) {}

  Syntax whole() {
    advance();
    Syntax tree = expression();
    if (token_.form != Token::Form::kEnd) unexpected("an operator");
    return tree;
  }

 private:
  void advance() {
    previous_ = token_;
    token_ = lexer_.next();
  }

  bool is_at(std::string_view symbol) const {
    return token_.form == Token::Form::kSymbol && token_.text == symbol;
  }
  bool is_at_name() const {
    return token_.form == Token::Form::kName || token_.form == Token::Form::kQuotedName;
  }

  bool take(std::string_view symbol) {
    if (!is_at(symbol)) return false;
    advance();
    return true;
  }

  void expect(std::string_view symbol) {
    if (!take(symbol)) unexpected(quote(symbol));
  }

  [[noreturn]] void unexpected(std::string_view wanted) const {
    for (const Token* token : {&token_, &previous_}) {
      for (const auto& [word, advice] : kForeignWords) {
        if (token->form == Token::Form::kName && lower(token->text) == word)
          throw SourceError(token->start,
                            fmt::format("{} is not an operator; {}", quote(token->text), advice));
      }
    }
    const std::string found = token_.form == Token::Form::kEnd ? "the end" : quote(token_.text);
    throw SourceError(token_.start, fmt::format("expected {}, not {}", wanted, found));
  }

  [[noreturn]] static void too_deep(size_t offset) {
    throw SourceError(offset,
                      fmt::format("this nests more than {} deep; split it over several steps", kMaxDepth));
  }

  static Syntax begin(Syntax::Form form, const Token& token) {
    return {.form = form,
            .name = token.text,
            .is_quoted = token.form == Token::Form::kQuotedName,
            .start = token.start,
            .end = token.end,
            .at = token.start};
  }

  void add(Syntax& parent, Syntax&& child) const {
    parent.height = std::max(parent.height, child.height + 1);
    if (parent.height > kMaxDepth) too_deep(parent.at);
    parent.start = std::min(parent.start, child.start);
    parent.end = previous_.end;
    parent.children.push_back(std::move(child));
  }

  // Puts a new part in the place of `operand`, which becomes its first child.
  void wrap(Syntax& operand, Syntax::Form form, const Token& token) const {
    Syntax parent = begin(form, token);
    add(parent, std::move(operand));
    operand = std::move(parent);
  }

  void close(Syntax& part, std::string_view symbol) {
    expect(symbol);
    part.end = previous_.end;
  }

  Syntax expression() {
    if (++depth_ > kMaxDepth) too_deep(token_.start);
    Syntax part = binary(1);
    if (take("?")) {
      wrap(part, kConditional, previous_);
      add(part, binary(1));
      expect(":");
      add(part, expression());
    }
    --depth_;
    return part;
  }

  Syntax binary(int lowest) {
    Syntax left = unary();
    while (true) {
      const auto* found =
          std::ranges::find_if(kBinaryOperators, [this](auto& op) { return is_at(op.symbol); });
      if (found == kBinaryOperators.end() || found->precedence < lowest) return left;
      const Token before = previous_;
      advance();
      warn_of_hyphen(before);
      // A run of && or || is one part, however long.
      if (left.form != found->form || (left.form != kAnd && left.form != kOr))
        wrap(left, found->form, previous_);
      add(left, binary(found->precedence + 1));
    }
  }

  void warn_of_hyphen(const Token& before) {
    if (previous_.text != "-" || before.form != Token::Form::kName || token_.form != Token::Form::kName ||
        before.end + 1 != token_.start)
      return;
    warnings_.push_back(
        {before.start,
         fmt::format("this subtracts; write `{0}-{1}` for a field, or {0} - {1}", before.text, token_.text)});
  }

  Syntax unary() {
    if (!is_at("!") && !is_at("-")) return member(primary());
    const Token sign = token_;
    advance();
    if (sign.text == "-" && token_.literal.is(types::kInt | types::kDouble)) return member(literal(&sign));
    if (++depth_ > kMaxDepth) too_deep(sign.start);
    Syntax part = unary();
    --depth_;
    wrap(part, sign.text == "!" ? kNot : kCall, sign);
    return part;
  }

  // In CEL `.?` and `[?` allow a missing key. Here every selection does.
  Syntax member(Syntax part) {
    while (true) {
      if (take("[")) {
        wrap(part, kCall, previous_);
        part.name = "[]";
        take("?");
        add(part, expression());
        close(part, "]");
      } else if (take(".")) {
        take("?");
        if (!is_at_name()) unexpected("a name");
        advance();
        wrap(part, is_at("(") ? kMethod : kSelect, previous_);
        if (part.form == kMethod) arguments(part);
      } else {
        return part;
      }
    }
  }

  void arguments(Syntax& call) {
    expect("(");
    if (!is_at(")")) {
      do add(call, expression());
      while (take(","));
    }
    close(call, ")");
  }

  Syntax primary() {
    if (token_.form == Token::Form::kLiteral) return literal(nullptr);
    if (is_at("[") || is_at("{")) return collection();
    if (take("(")) {
      const size_t start = previous_.start;
      Syntax part = expression();
      part.start = start;
      close(part, ")");
      return part;
    }
    // A leading dot names a field even where a macro's variable has its name.
    const bool is_rooted = take(".");
    if (!is_at_name()) unexpected("a value");
    Syntax part = begin(kName, token_);
    advance();
    if (is_at("(")) {
      part.form = kCall;
      arguments(part);
    } else if (is_rooted) {
      part.is_quoted = true;
    }
    return part;
  }

  Syntax literal(const Token* minus) {
    Syntax part = begin(kLiteral, token_);
    const Datum value = part.literal = token_.literal;
    if (value.is(types::kInt) && value.natural() > (uint64_t{1} << 63) - (minus != nullptr ? 0 : 1))
      throw SourceError(token_.start, "this number is too large for an int; put a u after it for a uint");
    if (minus != nullptr) {
      part.start = part.at = minus->start;
      part.literal = value.is(types::kInt) ? Datum::of_int(static_cast<int64_t>(-value.natural()))
                                           : Datum::of_double(-value.real());
    }
    advance();
    return part;
  }

  Syntax collection() {
    Syntax part = begin(is_at("[") ? kList : kMap, token_);
    const std::string_view closing = part.form == kList ? "]" : "}";
    advance();
    while (!is_at(closing)) {
      add(part, expression());
      if (part.form == kMap) {
        expect(":");
        add(part, expression());
      }
      if (!take(",")) break;
    }
    close(part, closing);
    return part;
  }

  Lexer lexer_;
  std::vector<SourceWarning>& warnings_;
  Token token_;
  Token previous_;
  size_t depth_ = 0;
};

}  // namespace

Syntax parse(std::string_view source, Arena& arena, std::vector<SourceWarning>& warnings) {
  if (source.size() > kMaxSourceSize)
    throw SourceError(0, R"(this expression is longer than 16KiB; put a long list in a "lookup" table)");
  return Parser(source, arena, warnings).whole();
}

}  // namespace rollway::expression
