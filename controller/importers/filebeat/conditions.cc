#include "controller/importers/filebeat/translators.h"
#include "shared/base/text.h"

namespace rollway::importers::filebeat {
namespace {

const WordTable kNetworks{{"private", "10.0.0.0/8 172.16.0.0/12 192.168.0.0/16 fd00::/8"},
                          {"loopback", "127.0.0.0/8 ::1/128"}};
const WordTable kBounds{{"gt", "above"}, {"gte", "at_least"}, {"lt", "below"}, {"lte", "at_most"}};

Json import_network(const Settings& when, const std::string& field) {
  Strings names = when.texts("network." + field);
  for (std::string& name : names) name = look_up(name, kNetworks).value_or(name);
  return test(field, "network", words_of(join(names, " ")));
}

Json import_range(const Settings& when, const Setting& entry) {
  const size_t dot = entry.key.rfind('.');
  const std::optional<std::string_view> bound = look_up(entry.key.substr(dot + 1), kBounds);
  if (!bound || dot == std::string::npos)
    throw when.failure("range." + entry.key, "expected a field with gt, gte, lt or lte");
  return test(entry.key.substr(0, dot), *bound, entry.value);
}

// Filebeat compares only values of one type: no number equals a text, contains one or matches a regexp.
Json import_comparison(const Settings& when, const std::string& kind, const Setting& entry) {
  if (kind == "range") return import_range(when, entry);
  if (kind == "network") return import_network(when, entry.key);
  const auto& [field, value, line] = entry;
  if (value.is_null() || value.is_list() || value.is_object())
    throw when.failure(kind + "." + field, R"(expected one value; for several, list conditions below "or")");
  if (kind != "equals")
    return has_type(field, {"text", "list"}, kind == "regexp" ? "regex" : kind, value.text());
  // A variable gets its type from its value, which only the node knows.
  if (value.text().starts_with("${env:")) return has_type(field, {"text", "number", "flag"}, kind, value);
  return equals(field, value);
}

std::vector<Json> import_list(const Settings& when, std::string_view key) {
  const Setting* list = when.take(key);
  const size_t count = list != nullptr ? list->value.items().size() : 0;
  const std::vector<Settings> items = count > 0 ? when.items(key) : std::vector<Settings>();
  if (items.empty() || items.size() != count)
    throw when.failure(key, R"(expected a list of conditions; start each with "- ")");
  std::vector<Json> conditions;
  for (const Settings& item : items) {
    conditions.push_back(import_condition(item, ""));
    item.report_unread();
  }
  return conditions;
}

}  // namespace

Json import_condition(const Settings& settings, std::string_view key) {
  const Settings when = key.empty() ? settings : settings.below(key);
  std::vector<Json> tests;
  for (const std::string& kind : when.child_keys()) {
    const bool is_comparison = is_among(kind, {"equals", "contains", "regexp", "range", "network"});
    if (kind == "not") {
      tests.push_back(negated(import_condition(when, "not")));
    } else if (kind == "and" || kind == "or") {
      tests.push_back(kind == "and" ? all_of(import_list(when, kind)) : any_of(import_list(when, kind)));
    } else if (kind == "has_fields") {
      for (const std::string& field : when.texts(kind)) tests.push_back(exists(field));
    } else if (!is_comparison) {
      throw when.failure(kind, "there is no such condition");
    }
    for (const Setting& entry : when.take_below(kind)) {
      if (is_comparison) tests.push_back(import_comparison(when, kind, entry));
    }
  }
  // Without its condition, a processor would run on every event.
  if (tests.empty()) throw settings.failure(key, "this tests nothing");
  return all_of(tests);
}

Json import_when(const Settings& settings) {
  return settings.has("when") ? import_condition(settings, "when") : Json();
}

}  // namespace rollway::importers::filebeat
