#include "controller/importers/common/steps.h"

#include <algorithm>

#include "controller/importers/common/option_values.h"
#include "shared/base/text.h"

namespace rollway::importers {
namespace {

// Nested conditions of the same kind are flattened, and null ones are left out.
Json combined(const char* kind, const std::vector<Json>& conditions) {
  Json parts = Json::list();
  for (const Json& condition : conditions) {
    if (condition.members().size() == 1 && condition[kind].is_list()) {
      append(parts, condition[kind]);
    } else if (!condition.is_null()) {
      parts.push(condition);
    }
  }
  if (parts.is_empty()) return {};
  return parts.items().size() == 1 ? parts.items()[0] : Json::object({{kind, parts}});
}

bool covers(const std::string& name, const std::string& field) {
  return field == name || field.starts_with(name + ".");
}

bool may_set_message(const Json& step) {
  return step["type"].text() == "unnest" || step["target"].text() == "message" ||
         std::ranges::any_of(step["then"].items(), may_set_message) ||
         std::ranges::any_of(step["else"].items(), may_set_message);
}

}  // namespace

Steps::Steps(Json step) {
  if (!step.is_null()) push_back(std::move(step));
}

Steps::Steps(std::initializer_list<Steps> parts) {
  for (const Steps& part : parts) *this += part;
}

Steps& Steps::operator+=(const Steps& more) {
  insert(end(), more.begin(), more.end());
  return *this;
}

Json component(std::string_view type, Options options) {
  return with_options(Json::object({{"type", type}}), options);
}

Json with_options(Json object, Options options) {
  for (const JsonMember& option : options) {
    if (!option.value.is_null()) object.set(option.key, option.value);
  }
  return object;
}

Json list_of(const std::vector<Json>& items) {
  Json list = Json::list();
  list.items() = items;
  return list;
}

void append(Json& container, const Json& more) {
  std::ranges::copy(more.items(), std::back_inserter(container.items()));
  std::ranges::copy(more.members(), std::back_inserter(container.members()));
}

Json test(const std::string& field, std::string_view name, Json operand) {
  Json condition = field == "@body" ? Json::object() : Json::object({{"field", field}});
  condition.set(name, std::move(operand));
  return condition;
}

Json has_type(const std::string& field, const Strings& types, std::string_view name, Json operand) {
  Json condition = test(field, "is", one_or_list(types));
  if (!name.empty()) condition.set(name, std::move(operand));
  return condition;
}

Json equals(const std::string& field, const Json& constant) {
  const char* type = constant.is_number() ? "number" : constant.is_flag() ? "flag" : "text";
  return has_type(field, {type}, "equals", constant);
}

Json all_of(const std::vector<Json>& conditions) { return combined("all", conditions); }

Json any_of(const std::vector<Json>& conditions) { return combined("any", conditions); }

Json negated(const Json& condition) {
  if (condition.members().size() == 1 && condition["not"].is_object()) return condition["not"];
  if (condition.members().size() == 2 && condition.has("field") && condition.has("exists"))
    return test(condition["field"].text(), "exists", !condition["exists"].flag());
  return Json::object({{"not", condition}});
}

Steps branch(const Json& condition, const Steps& then, const Steps& otherwise) {
  if (condition.is_null() || (then.empty() && otherwise.empty())) return then;
  if (then.empty()) return branch(negated(condition), otherwise);
  if (then.size() == 1 && otherwise.empty() && !then[0].has("else"))
    return with_options(then[0], {{"when", all_of({condition, then[0]["when"]})}});
  return component("if",
                   {{"when", condition}, {"then", list_of(then)}, {"else", if_any(list_of(otherwise))}});
}

Json assignment(std::string_view type, const std::string& field, Json value) {
  return component(type, {{"fields", Json::object({{field, std::move(value)}})}});
}

Json replace_matches(const Json& field, const std::string& regex, const Json& replacement) {
  return component("search_replace", {{"field", field}, {"regex", regex}, {"replacement", replacement}});
}

Json set_constants(const Json& fields) {
  return only_if(!fields.is_empty(), component("static", {{"fields", fields}}));
}

Json add_tags(const Json& tags) { return only_if(!tags.is_empty(), component("tags", {{"add", tags}})); }

Steps transfer(std::string_view type, const std::string& from, const std::string& to) {
  if (to != "message") return assignment(type, from, to);
  return {assignment(type, from, "@metadata.moved.message"),
          component("unnest", {{"field", "@metadata.moved"}, {"merge", false}})};
}

Json parse_document(const std::string& field, const std::string& error_field) {
  return component("parse_json", {{"field", only_if(field != "@body", field)},
                                  {"target", kDocument},
                                  {"keep_original", true},
                                  {"error_field", error_field},
                                  {"when", only_if(field != "@body", has_type(field, {"text"}))}});
}

Steps message_as_text(const Steps& steps) {
  if (std::ranges::none_of(steps, may_set_message)) return {};
  const Json is_not_text = has_type("message", {"number", "flag", "list", "object"});
  return branch(is_not_text, assignment("rename", "message", "@body"));
}

bool is_covered(const std::string& field, const Strings& names) {
  return std::ranges::any_of(names, [&field](const std::string& name) { return covers(name, field); });
}

bool overlaps(const std::string& field, const Strings& names) {
  return std::ranges::any_of(names, [&](auto& name) { return covers(name, field) || covers(field, name); });
}

// Errs towards false: any step that mentions the field's first key may read it.
bool is_discarded(const std::string& field, const Steps& steps) {
  const std::string head = field.substr(0, field.find('.'));
  for (const Json& step : steps) {
    const std::string& type = step["type"].text();
    if (type == "remove_fields" && !step.has("when")) {
      if (is_covered(field, step["fields"].texts())) return true;
    } else if (type == "keep_fields" && !step.has("when")) {
      if (head != "@metadata" && !mentions(step, head)) return true;
    } else if (mentions(step, head)) {
      return false;
    }
  }
  return false;
}

Steps rewritten(const Steps& steps, std::string_view from, std::string_view to) {
  Steps result;
  for (const Json& step : steps) result += Json::parse(replace_all(step.dump(), from, to));
  return result;
}

}  // namespace rollway::importers
