#include <algorithm>
#include <set>

#include "shared/base/text.h"
#include "shared/text/template.h"
#include "shared/topology/wiring.h"

namespace rollway::topology {
namespace {

using enum Type::Form;

// A source's interceptors by their paths, nested ones too, in written order.
using Steps = std::vector<std::pair<std::string, const Json*>>;

void add_steps(const Json& owner, const std::string& path, const char* key, Steps& steps) {
  for (size_t i = 0; i < owner[key].items().size(); ++i) {
    const Json& step = owner[key].items()[i];
    const std::string place = fmt::format("{}.{}[{}]", path, key, i);
    steps.emplace_back(place, &step);
    for (const char* branch : {"then", "else"}) add_steps(step, place, branch, steps);
  }
}

bool is_body(const std::string& name) { return name == "@body" || name == "message"; }

bool overlap(const std::string& a, const std::string& b) {
  return a == b || b.empty() || a.starts_with(b + ".") || b.starts_with(a + ".") || a.starts_with(b + "[") ||
         a.find('*') != std::string::npos;
}

void check_unused_fields(const Json& sinks, const Steps& steps, const Catalog& catalog,
                         Normaliser& normaliser) {
  for (const JsonMember& sink : sinks.members()) {
    const Declaration* declaration = catalog.find(ComponentKind::kSink, type_of(sink.value));
    if (declaration == nullptr || declaration->carries_fields) return;
    if (sink.value.has("codec") && sink.value["codec"].text() != "raw") return;
  }
  std::set<std::string> used;
  // A step that removes by regex may use any field that a parser makes.
  for (const auto& [path, step] : steps) {
    if ((type_of(*step) == "remove_fields" || type_of(*step) == "keep_fields") && step->has("regex"))
      used.insert("*");
  }
  for (const Mention& mention : normaliser.mentions()) {
    if (mention.form == kField && mention.location.line != 0) used.insert(mention.text);
    if (mention.form != kTemplate) continue;
    const text::Template parsed(mention.text);
    for (const std::string& field : parsed.fields()) used.insert(field);
    if (parsed.uses_time()) used.insert("@timestamp");
  }
  // One option may make many fields, and gets no warning if any of them is used.
  std::set<std::string> handled;
  for (const Mention& mention : normaliser.mentions()) {
    const auto uses_it = [&mention](const std::string& field) { return overlap(field, mention.text); };
    if (mention.text == "@body" || std::ranges::any_of(used, uses_it)) handled.insert(mention.path);
  }
  for (const Mention& mention : normaliser.mentions()) {
    // A default has no location, and the user could not act on a warning about it.
    if (mention.form != kNewField || mention.location.line == 0 || !handled.insert(mention.path).second)
      continue;
    normaliser.warning(
        mention.location, mention.path,
        fmt::format(R"(no sink will use the field{}; set "codec": "json" on a sink, or leave it out)",
                    mention.text.empty() ? "s that this makes" : " " + quote(mention.text)));
  }
}

// Warns of a field in an expression that no step makes, if one that a step makes is spelt almost the same.
void check_misspelt_fields(Normaliser& normaliser) {
  constexpr size_t kMinSize = 4;
  constexpr size_t kMaxChecked = 200;
  std::vector<std::string> made;
  for (const Mention& mention : normaliser.mentions()) {
    if (mention.form == kNewField && mention.text != "@body") made.push_back(mention.text);
  }
  size_t checked = 0;
  for (const Mention& mention : normaliser.mentions()) {
    if (!mention.offset || mention.text.size() < kMinSize || ++checked > kMaxChecked) continue;
    if (std::ranges::any_of(made, [&](const std::string& field) { return overlap(mention.text, field); }))
      continue;
    // An expression may well make `took_ms` of `took_s`.
    std::vector<std::string> earlier;
    for (const Mention& other : normaliser.mentions()) {
      if (&other == &mention) break;
      if (other.form == kNewField && other.path != mention.path) earlier.push_back(other.text);
    }
    if (const std::string meant = closest(mention.text, earlier); !meant.empty()) {
      normaliser.warning(
          normaliser.location_of(mention), mention.path,
          fmt::format("no step makes the field {}; did you mean {}?", quote(mention.text), quote(meant)));
    }
  }
}

void check_hidden_fields(const Steps& steps, Normaliser& normaliser) {
  // The line and column of each target to which a `rename` moves the body.
  std::set<std::pair<size_t, size_t>> moves;
  for (const auto& [path, step] : steps) {
    if (type_of(*step) != "rename") continue;
    for (const JsonMember& move : (*step)["fields"].members()) {
      if (is_body(move.key)) moves.emplace(move.value.location.line, move.value.location.column);
    }
  }
  // The source whose steps so far have moved the body away.
  std::string source_without_body;
  for (const Mention& mention : normaliser.mentions()) {
    if (mention.form != kNewField) continue;
    const std::string source = mention.path.substr(0, mention.path.find(".interceptors"));
    if (moves.contains({mention.location.line, mention.location.column})) source_without_body = source;
    if (mention.text == "@body") source_without_body.clear();
    if (mention.text != "message" || source == source_without_body) continue;
    normaliser.warning(
        mention.location, mention.path,
        R"(the body is written as "message", and hides this field; to replace the body, write "@body")");
  }
}

// A sink renders a template once for all the events that share their fields, so it cannot show the body.
void check_sink_templates(Normaliser& normaliser) {
  const bool has_message_field = std::ranges::any_of(normaliser.mentions(), [](const Mention& mention) {
    return mention.form == kNewField && mention.text == "message";
  });
  for (const Mention& mention : normaliser.mentions()) {
    if (mention.form != kTemplate || !mention.path.starts_with("sinks.")) continue;
    for (const std::string& field : text::Template(mention.text).fields()) {
      if (field != "@body" && (field != "message" || has_message_field)) continue;
      normaliser.warning(
          mention.location, mention.path,
          fmt::format(R"(a sink's template reads fields, so %{{{}}} is never the body; "copy" )"
                      R"("@body" to "@metadata.body" in the source, and name that)",
                      field));
    }
  }
}

// Warns of steps that remove fields while the body still holds the text that the fields were parsed from.
void check_removals(const Steps& steps, Normaliser& normaliser) {
  const auto is_metadata = [](const std::string& name) { return name.starts_with("@metadata"); };
  std::vector<Diagnostic> pending;  // cancelled if a later step removes the body
  std::string parser;               // the type of the step that parsed the body and kept it
  for (const auto& [path, options] : steps) {
    const Json& step = *options;
    const std::string& type = type_of(step);
    const std::vector<std::string> fields = step["fields"].texts();
    const bool parses_whole_text = type == "parse_json" || type == "key_value" || type == "csv" ||
                                   type == "cef" || type == "dissect" || type == "parse_url";
    const bool removes_output = step.has("regex") || !std::ranges::all_of(fields, is_metadata);
    if (parses_whole_text && (!step.has("field") || is_body(step["field"].text()))) {
      parser = step["keep_original"].flag() ? type : "";
    } else if (type == "remove_fields" && std::ranges::any_of(fields, is_body)) {
      parser.clear();
      pending.clear();
    } else if (!parser.empty() && (type == "keep_fields" || (type == "remove_fields" && removes_output))) {
      const std::string advice = parser == "parse_json"
                                     ? R"(take "keep_original" out of parse_json)"
                                     : fmt::format(R"(set "keep_original": false in {})", parser);
      pending.push_back({false, step.location, path, "the body still holds what this removes; " + advice});
    }
  }
  for (const Diagnostic& found : pending) normaliser.warning(found.location, found.path, found.message);
}

}  // namespace

void check_fields(const Json& document, const Catalog& catalog, Normaliser& normaliser) {
  Steps all;
  for (const JsonMember& source : document["sources"].members()) {
    Steps steps;
    add_steps(source.value, "sources." + source.key, "interceptors", steps);
    check_removals(steps, normaliser);
    all.insert(all.end(), steps.begin(), steps.end());
  }
  check_hidden_fields(all, normaliser);
  check_sink_templates(normaliser);
  check_misspelt_fields(normaliser);
  if (normaliser.error_count() == 0) check_unused_fields(document["sinks"], all, catalog, normaliser);
}

}  // namespace rollway::topology
