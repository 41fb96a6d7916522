#include "controller/filebeat/components.h"

namespace rollway::importing::filebeat {
namespace {

// In each object Filebeat tries the rest of the name as one key, and then goes down by its first part.
// So besides a.b.c, it finds these, of which it prefers the last: a.b\.c and a\.b\.c.
std::vector<std::string> other_spellings(const std::string& name) {
  if (name.starts_with('@') || name.find_first_of("\\$") != std::string::npos) return {};
  std::vector<std::string> spellings;
  std::string spelling = name;
  for (size_t at = name.size(); at-- > 0;) {
    if (name[at] == '.') spellings.push_back(spelling.insert(at, "\\"));
  }
  return spellings;
}

void cover_condition(Json& condition) {
  if (!condition.has("field")) {
    for (JsonMember& member : condition.members()) {
      if (!is_among(member.key, {"all", "any", "not"})) continue;
      if (member.value.is_object()) cover_condition(member.value);
      for (Json& item : member.value.items()) cover_condition(item);
    }
    return;
  }
  std::vector<Json> alternatives{condition};
  for (const std::string& spelling : other_spellings(condition["field"].text())) {
    alternatives.push_back(condition);
    alternatives.back().set("field", spelling);
  }
  condition = condition["exists"] == Json(false) ? all_of(alternatives) : any_of(alternatives);
}

void cover_names(Json& names) {
  const std::vector<std::string> written = names.is_text() ? std::vector{names.text()} : names.texts();
  std::vector<std::string> all;
  for (const std::string& name : written) {
    all.push_back(name);
    for (std::string& spelling : other_spellings(name)) all.push_back(std::move(spelling));
  }
  if (all != written) names = all;
}

void cover_keys(Json& pairs) {
  const Json written = pairs;
  for (const JsonMember& pair : written.members()) {
    for (const std::string& spelling : other_spellings(pair.key)) pairs.set(spelling, pair.value);
  }
}

// A parser reads one field, so it is repeated for each spelling.
Steps parsers_like(const Json& parser) {
  Steps steps;
  for (const std::string& spelling : other_spellings(parser["field"].text())) {
    Json& step = steps.emplace_back(parser);
    if (parser["target"] == parser["field"]) step.set("target", spelling);
    step.set("field", spelling);
    step.set("when", all_of({test(spelling, "exists", true), parser["when"]}));
  }
  return steps;
}

void cover(Steps& steps, bool& is_after_json) {
  Steps covered;
  for (Json& step : steps) {
    const std::string type = step["type"].text();
    Steps repeats;
    if (is_after_json) {
      if (step.has("when")) cover_condition(step.at("when"));
      if (is_among(type, {"remove_fields", "keep_fields", "truncate"}) && step.has("fields"))
        cover_names(step.at("fields"));
      if (type == "search_replace" && step.has("field")) cover_names(step.at("field"));
      if (is_among(type, {"rename", "copy", "convert"})) cover_keys(step.at("fields"));
      if (is_among(type, {"parse_json", "regex_extractor", "parse_time"})) repeats = parsers_like(step);
    }
    for (const char* side : {"then", "else"}) {
      if (step.has(side)) cover(step.at(side).items(), is_after_json);
    }
    is_after_json = is_after_json || type == "parse_json";
    covered.push_back(std::move(step));
    append(covered, repeats);
  }
  steps = std::move(covered);
}

}  // namespace

void cover_dotted_keys(Steps& steps) {
  bool is_after_json = false;
  cover(steps, is_after_json);
}

}  // namespace rollway::importing::filebeat
