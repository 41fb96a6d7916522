#include <algorithm>

#include "controller/importers/common/regex.h"
#include "controller/importers/common/topology_builder.h"
#include "controller/importers/logstash/translators.h"

namespace rollway::importers::logstash {
namespace {

using enum Expression::Kind;

const WordTable kOrderings{{"<", "below"}, {"<=", "at_most"}, {">", "above"}, {">=", "at_least"}};

// One test for each type among the constants, since lists can be long.
Json is_one_of(const std::string& reference, const Json& constants) {
  if (constants.is_empty()) throw Error("the list is empty");
  std::vector<Json> tests;
  for (const Json& constant : constants.items()) {
    const Json test = equals(field_of(reference), constant);
    auto alike = std::ranges::find(tests, test["is"], [](const Json& other) { return other["is"]; });
    if (alike == tests.end()) alike = tests.insert(alike, with_options(test, {{"equals", Json::list()}}));
    alike->at("equals").push(constant);
  }
  return any_of(tests);
}

Json import_membership(const Expression& item, const Expression& whole) {
  if (item.kind == kField && whole.constant.is_list()) return is_one_of(item.text, whole.constant);
  if (item.kind != kConstant || whole.kind != kField)
    throw Error("Rollway looks for a constant in a field, or for a field in a list of two or more constants");
  // In a list Logstash looks for an item, and in text for a substring.
  const std::string field = field_of(whole.text);
  const bool is_number = item.constant.is_number();
  const Json has_item = has_type(field, {is_number ? "number" : "text", "list"}, "equals", item.constant);
  const Json in_list = all_of({has_type(field, {"list"}), has_item});
  return is_number ? in_list : any_of({has_type(field, {"text"}, "contains", item.constant), in_list});
}

Json import_comparison(std::string symbol, Expression left, Expression right) {
  if (left.kind == kConstant && symbol != "=~") {
    std::swap(left, right);
    if (symbol[0] == '<' || symbol[0] == '>') symbol[0] = symbol[0] == '<' ? '>' : '<';
  }
  if (left.kind != kField || right.kind == kField || right.constant.is_list())
    throw Error("Rollway compares only one field with one constant");
  const std::string field = field_of(left.text);
  if (symbol == "==") return equals(field, right.constant);
  if (symbol == "=~") {
    const std::string& regex = right.kind == kRegex ? right.text : right.constant.text();
    return has_type(field, {"text"}, "regex", translate_regex(regex, Dialect::kRuby));
  }
  if (!right.constant.is_number()) throw Error("Rollway can use {} only with a number", symbol);
  return test(field, *look_up(symbol, kOrderings), right.constant);
}

Json import_expression(const Expression& expression) {
  if (expression.kind == kField) {
    const std::string field = field_of(expression.text);
    return Json::object({{"field", field}, {"exists", true}, {"not", equals(field, false)}});
  }
  if (expression.kind != kOperation) throw Error("a condition must test a field");
  const std::string& name = expression.text;
  const std::vector<Expression>& operands = expression.operands;
  if (name == "!") return negated(import_expression(operands[0]));
  if (name == "in") return import_membership(operands[0], operands[1]);
  if (name == "not in") return negated(import_membership(operands[0], operands[1]));
  if (name == "!=") return negated(import_comparison("==", operands[0], operands[1]));
  if (name == "!~") return negated(import_comparison("=~", operands[0], operands[1]));
  if (!is_among(name, {"and", "or", "nand", "xor"})) return import_comparison(name, operands[0], operands[1]);

  std::vector<Json> parts;
  std::ranges::transform(operands, std::back_inserter(parts), import_expression);
  if (name == "and") return all_of(parts);
  if (name == "or") return any_of(parts);
  // An xor repeats its operands, so nested ones would grow exponentially.
  const bool is_nested = std::ranges::any_of(parts, [](const Json& part) { return part.has("all"); });
  if (parts.size() > 2 || (name == "xor" && is_nested))
    throw Error(R"(this {} is too complex; write it with "and", "or" and "!")", name);
  return name == "nand" ? negated(all_of(parts)) : all_of({any_of(parts), negated(all_of(parts))});
}

}  // namespace

Json import_condition(const Expression& expression) {
  Json condition = import_expression(expression);
  validated(drop_if(condition), 0);
  return condition;
}

}  // namespace rollway::importers::logstash
