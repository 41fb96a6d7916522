#include "controller/importers/common/steps.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <functional>

#include "shared/base/text.h"

namespace rollway::importers {
namespace {

Json in_units(int64_t amount, std::initializer_list<std::pair<int64_t, const char*>> units) {
  for (const auto& [factor, name] : units) {
    if (factor == 1 || (amount != 0 && amount % factor == 0))
      return fmt::format("{}{}", amount / factor, name);
  }
  return {};
}

Json combined(const char* word, const std::vector<Json>& conditions) {
  std::vector<Json> parts;
  for (const Json& condition : conditions) {
    if (condition.members().size() == 1 && condition[word].is_list()) {
      append(parts, condition[word].items());
    } else if (!condition.is_null()) {
      parts.push_back(condition);
    }
  }
  if (parts.empty()) return {};
  return parts.size() == 1 ? parts[0] : Json::object({{word, list_of(parts)}});
}

}  // namespace

Json component(std::string_view type, std::initializer_list<JsonMember> options) {
  Json json = Json::object({{"type", type}});
  for (const JsonMember& option : options) {
    if (!option.value.is_null()) json.set(option.key, option.value);
  }
  return json;
}

Json assignment(std::string_view type, const std::string& field, Json value) {
  return component(type, {{"fields", Json::object({{field, std::move(value)}})}});
}

Json list_of(const std::vector<Json>& items) {
  Json list = Json::list();
  list.items() = items;
  return list;
}

Json one_or_list(const std::vector<std::string>& texts) {
  if (texts.empty()) return {};
  return texts.size() == 1 ? Json(texts[0]) : Json(texts);
}

void append(Steps& steps, const Steps& more) { steps.insert(steps.end(), more.begin(), more.end()); }

Json test(const std::string& field, std::string_view name, Json operand) {
  Json condition = Json::object();
  if (field != "@body") condition.set("field", field);
  condition.set(name, std::move(operand));
  return condition;
}

Json has_type(const std::string& field, const std::vector<std::string>& types, std::string_view name,
              Json operand) {
  Json condition = test(field, "is", one_or_list(types));
  if (!name.empty()) condition.set(name, std::move(operand));
  return condition;
}

Json equals(const std::string& field, const Json& constant) {
  return has_type(field,
                  {constant.is_number() ? "number"
                   : constant.is_flag() ? "flag"
                                        : "text"},
                  "equals", constant);
}

Json all_of(const std::vector<Json>& conditions) { return combined("all", conditions); }

Json any_of(const std::vector<Json>& conditions) { return combined("any", conditions); }

Json negated(const Json& condition) {
  if (condition.members().size() == 1 && condition["not"].is_object()) return condition["not"];
  if (condition.members().size() == 2 && condition.has("field") && condition.has("exists")) {
    return test(condition["field"].text(), "exists", !condition["exists"].flag());
  }
  return Json::object({{"not", condition}});
}

Steps branch(const Json& condition, const Steps& then, const Steps& otherwise) {
  if (condition.is_null() || (then.empty() && otherwise.empty())) return then;
  if (then.empty()) return branch(negated(condition), otherwise);
  if (then.size() == 1 && otherwise.empty() && !then[0].has("else")) {
    Json step = then[0];
    step.set("when", all_of({condition, step["when"]}));
    return {step};
  }
  return {component("if", {{"when", condition},
                           {"then", list_of(then)},
                           {"else", otherwise.empty() ? Json() : list_of(otherwise)}})};
}

Json remove_fields(const std::vector<std::string>& fields) {
  return component("remove_fields", {{"fields", fields}});
}

Steps transfer(std::string_view type, const std::string& from, const std::string& to) {
  if (to != "message") return {assignment(type, from, to)};
  return {assignment(type, from, "@metadata.moved.message"),
          component("unnest", {{"field", "@metadata.moved"}, {"merge", false}})};
}

Json parse_document(const std::string& field, const std::string& error_field) {
  const bool is_body = field == "@body";
  return component("parse_json", {{"field", is_body ? Json() : Json(field)},
                                  {"target", kDocument},
                                  {"keep_original", true},
                                  {"error_field", error_field},
                                  {"when", is_body ? Json() : has_type(field, {"text"})}});
}

Steps message_as_text(const Steps& steps) {
  const std::function<bool(const Json&)> may_set_message = [&](const Json& step) {
    return step["type"].text() == "unnest" || step["target"].text() == "message" ||
           std::ranges::any_of(step["then"].items(), may_set_message) ||
           std::ranges::any_of(step["else"].items(), may_set_message);
  };
  if (std::ranges::none_of(steps, may_set_message)) return {};
  return branch(has_type("message", {"number", "flag", "list", "object"}),
                {assignment("rename", "message", "@body")});
}

bool is_discarded(const std::string& field, const Steps& steps) {
  const std::string head = field.substr(0, field.find('.'));
  const auto covers = [&field](const std::string& name) {
    return field == name || field.starts_with(name + ".");
  };
  for (const Json& step : steps) {
    const std::string& type = step["type"].text();
    const std::vector<std::string> names = step["fields"].texts();
    if (type == "remove_fields" && !step.has("when")) {
      if (std::any_of(names.begin(), names.end(), covers)) return true;
    } else if (type == "keep_fields" && !step.has("when")) {
      if (head != "@metadata" && step.dump().find(head) == std::string::npos) return true;
    } else if (step.dump().find(head) != std::string::npos) {
      return false;
    }
  }
  return false;
}

Json size_of(std::optional<int64_t> bytes) {
  return bytes ? in_units(*bytes, {{1 << 30, "GiB"}, {1 << 20, "MiB"}, {1 << 10, "KiB"}, {1, "B"}}) : Json();
}

Json duration_of(std::optional<int64_t> count, int64_t unit_millis) {
  if (!count) return {};
  return in_units(*count * unit_millis, {{3'600'000, "h"}, {60'000, "m"}, {1000, "s"}, {1, "ms"}});
}

std::string address_of(std::string_view host, std::string_view port) {
  const bool is_ipv6 =
      host.find(':') != std::string_view::npos && host.find_first_of("[$") == std::string_view::npos;
  return is_ipv6 ? fmt::format("[{}]:{}", host, port) : fmt::format("{}:{}", host, port);
}

std::string with_port(std::string_view address, std::string_view port) {
  const bool has_port = address.find(':') != std::string_view::npos && !address.ends_with(']');
  return has_port ? std::string(address) : address_of(address, port);
}

std::string literal_template(std::string_view text) { return replace_all(text, "%", "%%"); }

std::vector<std::string> words_of(std::string_view text, std::string_view separators) {
  std::vector<std::string> words;
  for (size_t start = text.find_first_not_of(separators); start != std::string_view::npos;) {
    const size_t end = text.find_first_of(separators, start);
    words.emplace_back(text.substr(start, end - start));
    start = text.find_first_not_of(separators, end);
  }
  return words;
}

bool is_among(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::find(words.begin(), words.end(), word) != words.end();
}

std::string as_name(std::string_view text) {
  std::string name(text.substr(0, 120));
  for (char& c : name) {
    if (std::isalnum(static_cast<unsigned char>(c)) == 0 && c != '-' && c != '.') c = '_';
  }
  return is_name(name) ? name : "_" + name;
}

Json encoding_of(std::string_view charset) {
  return is_among(lower(charset), {"", "utf-8", "utf8"}) ? Json() : Json(charset);
}

}  // namespace rollway::importers
