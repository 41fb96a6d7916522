#include "controller/importers/logstash/parser.h"

#include <array>

#include "controller/importers/common/config_text.h"
#include "controller/importers/common/variables.h"
#include "shared/base/text.h"

namespace rollway::importers::logstash {
namespace {

constexpr std::string_view kWordCharacters =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.";
constexpr size_t kMaxChain = 500;

using Kind = Expression::Kind;

Expression operation(std::string name, std::vector<Expression> operands) {
  return {.kind = Kind::kOperation, .text = std::move(name), .operands = std::move(operands)};
}

class Reader {
 public:
  Reader(std::string_view text, const Report& report) : in_(text), report_(report) {}

  Pipeline read() {
    Pipeline configuration;
    for (skip(); !in_.at_end(); skip()) {
      std::vector<Statement>* section = take_word("input")    ? &configuration.inputs
                                        : take_word("filter") ? &configuration.filters
                                        : take_word("output") ? &configuration.outputs
                                                              : nullptr;
      if (section == nullptr) throw in_.expected("input, filter or output");
      for (Statement& statement : block()) section->push_back(std::move(statement));
    }
    return configuration;
  }

 private:
  void skip() {
    for (in_.take_while(" \t\n"); in_.take("#"); in_.take_while(" \t\n")) in_.take_until("\n");
  }

  bool take(std::string_view symbol) {
    skip();
    return in_.take(symbol);
  }

  void expect(std::string_view symbol) {
    if (!take(symbol)) throw in_.expected(quote(symbol));
  }

  bool take_word(std::string_view word) {
    skip();
    const std::string_view rest = in_.rest();
    return rest.substr(0, rest.find_first_not_of(kWordCharacters)) == word && in_.take(word);
  }

  // After its opening mark.
  std::string enclosed(char mark) {
    const uint32_t line = in_.line();
    const std::string stops{mark, '\\'};
    std::string text = in_.take_until(stops);
    for (; in_.take("\\"); text += in_.take_until(stops)) {
      text += '\\';
      if (in_.peek() == mark || (mark == '/' && in_.peek() == '\\')) text += in_.take(1);
    }
    if (!in_.take(stops.substr(0, 1))) throw LineError(line, fmt::format("this {} is not closed", mark));
    return text;
  }

  Json scalar(std::string_view what) {
    skip();
    const uint32_t line = in_.line();
    if (const char mark = in_.peek(); mark == '"' || mark == '\'') {
      in_.take(1);
      return translate_variables(enclosed(mark), line, report_);
    }
    const std::string word = in_.take_while(kWordCharacters);
    if (word.empty()) throw in_.expected(in_.rest().starts_with("${") ? "quotes around the variable" : what);
    if (word.find_first_not_of("-.0123456789") != std::string::npos) return word;
    try {
      return Json::parse(word);
    } catch (const Error&) {
      return word;
    }
  }

  // After the opening brace.
  Json pairs() {
    Json object = Json::object();
    while (!take("}")) {
      const Location place{in_.line(), 1};
      std::string key = scalar("a setting or }").text();
      expect("=>");
      object.members().push_back({std::move(key), value(), place});
      take(",");
    }
    return object;
  }

  Json value() {
    const TextCursor::Nesting level(in_);
    if (take("{")) return pairs();
    if (take("[")) {
      Json list = Json::list();
      while (!take("]")) {
        if (!list.items().empty()) expect(",");
        list.push(value());
      }
      return list;
    }
    return scalar("a value");
  }

  // Settings, where a word with a block after it is a codec.
  Json settings() {
    Json object = Json::object();
    for (expect("{"); !take("}");) {
      const Location place{in_.line(), 1};
      std::string key = scalar("a setting or }").text();
      expect("=>");
      Json content = value();
      if (content.is_text() && take("{"))
        content = Json::object({{"plugin", content}, {"settings", pairs()}});
      object.members().push_back({std::move(key), std::move(content), place});
    }
    return object;
  }

  std::vector<Statement> block() {
    const TextCursor::Nesting level(in_);
    std::vector<Statement> statements;
    for (expect("{"); !take("}");) {
      Statement& statement = statements.emplace_back(Statement{in_.line()});
      if (take_word("if")) {
        read_branches(statement);
      } else {
        statement.plugin = scalar("a plugin or }").text();
        if (statement.plugin.empty()) throw in_.expected("the name of a plugin");
        statement.settings = settings();
      }
    }
    return statements;
  }

  void read_branches(Statement& first) {
    Statement* statement = &first;
    for (size_t count = 0; count < kMaxChain; ++count) {
      statement->condition = joined(0);
      statement->then = block();
      if (!take_word("else")) return;
      if (!take_word("if")) {
        statement->otherwise = block();
        return;
      }
      statement = &statement->otherwise.emplace_back(Statement{in_.line()});
    }
    throw LineError(first.line, fmt::format("this if has over {} branches; use a lookup", kMaxChain));
  }

  // From the operator that binds least.
  Expression joined(size_t rank) {
    constexpr std::array<const char*, 4> kOperators{"or", "xor", "nand", "and"};
    if (rank == kOperators.size()) return comparison();
    std::vector<Expression> operands{joined(rank + 1)};
    while (take_word(kOperators[rank])) operands.push_back(joined(rank + 1));
    return operands.size() == 1 ? operands[0] : operation(kOperators[rank], std::move(operands));
  }

  Expression comparison() {
    const TextCursor::Nesting level(in_);
    if (take("!")) return operation("!", {comparison()});
    if (take("(")) {
      Expression inner = joined(0);
      expect(")");
      return inner;
    }
    Expression left = operand();
    for (const char* symbol : {"==", "!=", "<=", ">=", "=~", "!~", "<", ">"}) {
      if (take(symbol)) return operation(symbol, {left, operand()});
    }
    const bool is_negated = take_word("not");
    if (take_word("in")) return operation(is_negated ? "not in" : "in", {left, operand()});
    if (is_negated) throw in_.expected("in");
    return left;
  }

  Expression operand() {
    if (take("/")) return {.kind = Kind::kRegex, .text = enclosed('/')};
    // A list has a comma or a quote before its first closing bracket.
    const std::string_view rest = in_.rest();
    if (!rest.starts_with('[') || rest.find_first_of(",\"'") < rest.find(']')) return {.constant = value()};
    std::string reference;
    while (in_.peek() == '[') {
      reference += in_.take_until("]\n");
      if (!in_.take("]")) throw in_.expected("]");
      reference += ']';
    }
    return {.kind = Kind::kField, .text = reference};
  }

  TextCursor in_;
  const Report& report_;
};

}  // namespace

Pipeline parse_pipeline(std::string_view text, const Report& report) { return Reader(text, report).read(); }

}  // namespace rollway::importers::logstash
