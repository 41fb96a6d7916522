// Field references, templates and conditions.

#include <algorithm>

#include "controller/importers/common/placeholders.h"
#include "controller/importers/common/regex.h"
#include "controller/importers/logstash/translators.h"
#include "shared/base/text.h"
#include "shared/interceptors/common/field_ref.h"

namespace rollway::importers::logstash {
namespace {

using Kind = Expression::Kind;

Json import_membership(const Expression& item, const Expression& whole) {
  if (item.kind == Kind::kField && whole.constant.is_list()) {
    // One test for each type, since lists can be long.
    std::vector<Json> tests;
    for (const Json& constant : whole.constant.items()) {
      Json test = equals(field_of(item.text), constant);
      auto alike =
          std::ranges::find_if(tests, [&test](const Json& other) { return other["is"] == test["is"]; });
      if (alike == tests.end()) {
        test.set("equals", Json::list());
        alike = tests.insert(alike, test);
      }
      alike->at("equals").push(constant);
    }
    if (tests.empty()) throw Error("the list is empty");
    return any_of(tests);
  }
  if (item.kind != Kind::kConstant || whole.kind != Kind::kField) {
    throw Error("Rollway looks for a constant in a field, or for a field in a list of two or more constants");
  }
  // In a list Logstash looks for an item, and in text for a part.
  const std::string field = field_of(whole.text);
  const bool is_number = item.constant.is_number();
  const Json in_list =
      all_of({has_type(field, {"list"}),
              has_type(field, {is_number ? "number" : "text", "list"}, "equals", item.constant)});
  return is_number ? in_list : any_of({has_type(field, {"text"}, "contains", item.constant), in_list});
}

Json import_comparison(std::string symbol, Expression left, Expression right) {
  if (left.kind == Kind::kConstant && symbol != "=~") {
    std::swap(left, right);
    if (symbol[0] == '<' || symbol[0] == '>') symbol[0] = symbol[0] == '<' ? '>' : '<';
  }
  if (left.kind != Kind::kField || right.kind == Kind::kField || right.constant.is_list()) {
    throw Error("Rollway compares one field with one constant");
  }
  const std::string field = field_of(left.text);
  if (symbol == "=~") {
    return has_type(
        field, {"text"}, "regex",
        translate_regex(right.kind == Kind::kRegex ? right.text : right.constant.text(), Dialect::kRuby));
  }
  if (symbol == "==") return equals(field, right.constant);
  if (!right.constant.is_number()) throw Error("Rollway orders only numbers");
  return test(field,
              symbol == "<"    ? "below"
              : symbol == "<=" ? "at_most"
              : symbol == ">"  ? "above"
                               : "at_least",
              right.constant);
}

}  // namespace

std::string field_of(const std::string& reference) {
  if (reference.find("%{") != std::string::npos)
    throw Error("the name of a field cannot come from the event, as in {}", quote(reference));
  if (!reference.starts_with('[')) return interceptors::escape_key(reference);
  std::vector<std::string> keys = words_of(reference, "[]");
  if (keys.size() > 1 && keys.back().find_first_not_of("-0123456789") == std::string::npos) {
    throw Error("Rollway cannot name an item of a list, as {} does", reference);
  }
  std::ranges::transform(keys, keys.begin(), interceptors::escape_key);
  return join(keys, ".");
}

std::string target_of(const std::string& reference) {
  const std::string field = field_of(reference);
  return field == "message" ? "@body" : field;
}

std::string template_of(const std::string& text) { return translate_template(text, field_of); }

std::vector<std::pair<std::string, Json>> pairs_at(const Settings& settings, std::string_view key) {
  std::vector<std::pair<std::string, Json>> pairs;
  const Setting* setting = settings.take(key);
  if (setting == nullptr) return pairs;
  const std::vector<Json>& items = setting->value.items();
  if (!setting->value.is_object() && (!setting->value.is_list() || items.size() % 2 != 0)) {
    throw settings.failure(key, R"(expected pairs, as in { "a" => "b" })");
  }
  for (const JsonMember& member : setting->value.members()) pairs.emplace_back(member.key, member.value);
  for (size_t i = 0; i < items.size(); i += 2) pairs.emplace_back(items[i].text(), items[i + 1]);
  return pairs;
}

Settings settings_of(const Statement& plugin, const Report& report) {
  std::vector<Setting> settings;
  for (const JsonMember& member : plugin.settings.members()) {
    // Logstash joins the lists or the hashes of a setting that is given twice.
    const auto earlier = std::ranges::find(settings, member.key, &Setting::key);
    const bool joins = earlier != settings.end() && earlier->value.kind() == member.value.kind() &&
                       (member.value.is_list() || member.value.is_object());
    if (joins) {
      append(earlier->value.items(), member.value.items());
      std::ranges::copy(member.value.members(), std::back_inserter(earlier->value.members()));
    } else {
      settings.push_back({member.key, member.value, member.key_location.line});
    }
  }
  Settings result(report, settings, plugin.plugin, plugin.line);
  result.take("id");
  result.tuning({"enable_metric", "periodic_flush"});
  return result;
}

Json import_condition(const Expression& expression) {
  if (expression.kind == Kind::kField) {
    const std::string field = field_of(expression.text);
    return Json::object({{"field", field}, {"exists", true}, {"not", equals(field, false)}});
  }
  if (expression.kind != Kind::kOperation) throw Error("a condition must test a field");
  const std::string& name = expression.text;
  const std::vector<Expression>& operands = expression.operands;
  if (name == "!") return negated(import_condition(operands[0]));
  if (name == "in") return import_membership(operands[0], operands[1]);
  if (name == "not in") return negated(import_membership(operands[0], operands[1]));
  if (name == "!=" || name == "!~")
    return negated(import_comparison(name == "!=" ? "==" : "=~", operands[0], operands[1]));
  if (!is_among(name, {"and", "or", "nand", "xor"})) return import_comparison(name, operands[0], operands[1]);

  std::vector<Json> parts;
  std::ranges::transform(operands, std::back_inserter(parts), import_condition);
  if (name == "and") return all_of(parts);
  if (name == "or") return any_of(parts);
  const bool is_nested = std::ranges::any_of(parts, [](const Json& part) { return part.has("all"); });
  if (parts.size() > 2 || (name == "xor" && is_nested)) throw Error("write this {} with and, or and !", name);
  return name == "nand" ? negated(all_of(parts)) : all_of({any_of(parts), negated(all_of(parts))});
}

}  // namespace rollway::importers::logstash
