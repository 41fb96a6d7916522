#include "controller/importers/logstash/parser.h"

#include <algorithm>
#include <array>

#include "controller/importers/common/placeholders.h"
#include "shared/base/text.h"

namespace rollway::importers::logstash {
namespace {

constexpr std::string_view kWordCharacters =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.";
constexpr size_t kMaxBranches = 500;

using Kind = Expression::Kind;

Expression operation(std::string name, std::vector<Expression> operands) {
  return {.kind = Kind::kOperation, .text = std::move(name), .operands = std::move(operands)};
}

// ${NAME} and ${NAME:default}, as references that the node resolves.
std::string translate_variables(std::string_view text, uint32_t line, const Report& report) {
  std::string result;
  while (const std::optional<Placeholder> found = take_placeholder(text, "${")) {
    const std::string name(found->inside.substr(0, found->inside.find(':')));
    Json fallback = name == found->inside ? Json() : Json(found->inside.substr(name.size() + 1));
    if (contains(fallback.text(), "${")) {
      report.error(line, "Logstash reads no variable in the default of " + name + "; write one value");
      fallback = Json();
    }
    // Logstash allows dots in a name.
    const bool is_variable = is_variable_name(replace_all(name, ".", "_"));
    result += found->before;
    result += is_variable ? environment_reference(name, fallback, line, report) : found->whole;
  }
  return result.append(text);
}

class Parser {
 public:
  Parser(std::string_view text, const Report& report) : in_(text), report_(report) {}

  Pipeline read() {
    Pipeline pipeline;
    for (skip(); !in_.at_end(); skip()) {
      Block* section = take_word("input")    ? &pipeline.inputs
                       : take_word("filter") ? &pipeline.filters
                       : take_word("output") ? &pipeline.outputs
                                             : nullptr;
      if (section == nullptr) throw in_.expected("input, filter or output");
      for (Statement& statement : block()) section->push_back(std::move(statement));
    }
    return pipeline;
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
  std::string delimited(char mark) {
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
      return translate_variables(delimited(mark), line, report_);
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

  JsonMember pair() {
    const Location location{in_.line(), 1};
    const std::string key = scalar("a setting or }").text();
    expect("=>");
    return {key, value(), location};
  }

  // After the opening brace.
  Json pairs() {
    Json object = Json::object();
    for (; !take("}"); take(",")) object.members().push_back(pair());
    return object;
  }

  Json value() {
    const TextCursor::Nesting nesting(in_);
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
      Json& value = object.members().emplace_back(pair()).value;
      if (value.is_text() && take("{")) value = Json::object({{"plugin", value}, {"settings", pairs()}});
    }
    return object;
  }

  Block block() {
    const TextCursor::Nesting nesting(in_);
    Block statements;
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

  void read_branches(Statement& statement) {
    do {
      if (statement.branches.size() == kMaxBranches)
        throw LineError(statement.line,
                        fmt::format("this if has over {} branches; use a lookup", kMaxBranches));
      statement.branches.push_back({in_.line(), expression(0), block()});
      if (!take_word("else")) return;
    } while (take_word("if"));
    statement.otherwise = block();
    // An else that holds only an if is an else-if.
    if (statement.otherwise.size() != 1 || statement.otherwise[0].branches.empty()) return;
    Statement inner = std::move(statement.otherwise[0]);
    std::ranges::move(inner.branches, std::back_inserter(statement.branches));
    statement.otherwise = std::move(inner.otherwise);
  }

  // `precedence` counts from the operator that binds least.
  Expression expression(size_t precedence) {
    constexpr std::array<const char*, 4> kOperators{"or", "xor", "nand", "and"};
    if (precedence == kOperators.size()) return comparison();
    std::vector<Expression> operands{expression(precedence + 1)};
    while (take_word(kOperators[precedence])) operands.push_back(expression(precedence + 1));
    return operands.size() == 1 ? operands[0] : operation(kOperators[precedence], std::move(operands));
  }

  Expression comparison() {
    const TextCursor::Nesting nesting(in_);
    if (take("!")) return operation("!", {comparison()});
    if (take("(")) {
      Expression inner = expression(0);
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
    if (take("/")) return {.kind = Kind::kRegex, .text = delimited('/')};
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

Pipeline parse_pipeline(std::string_view text, const Report& report) { return Parser(text, report).read(); }

}  // namespace rollway::importers::logstash
