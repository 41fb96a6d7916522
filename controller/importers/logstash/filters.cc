#include <algorithm>

#include "controller/importers/common/dates.h"
#include "controller/importers/common/grok.h"
#include "controller/importers/common/topology_builder.h"
#include "controller/importers/logstash/translators.h"
#include "shared/base/text.h"

namespace rollway::importers::logstash {
namespace {

Steps failure_tags(const Settings& filter, const char* usual_tag) {
  const std::vector<std::string> tags =
      filter.has("tag_on_failure") ? filter.texts("tag_on_failure") : std::vector<std::string>{usual_tag};
  return tags.empty() ? Steps() : Steps{component("tags", {{"add", tags}})};
}

// Logstash tags an event on which a parser fails, and decorates only the others. `is_unreadable` is a further
// condition that counts as a failure.
Steps with_outcome(Json parser, const Settings& filter, const char* usual_tag,
                   const Json& is_unreadable = {}) {
  parser.set("error_field", kFailed);
  Steps on_failure = failure_tags(filter, usual_tag);
  on_failure.push_back(remove_fields({kFailed}));
  Steps steps{parser};
  append(steps, branch(any_of({test(kFailed, "exists", true), is_unreadable}), on_failure,
                       import_decorations(filter)));
  return steps;
}

Steps import_grok(const Settings& filter) {
  const std::vector<std::string> overwritten = filter.texts("overwrite");
  const Json target = filter.text("target");
  const std::string prefix = target.is_null() ? "" : field_of(target.text()) + ".";
  GrokTranslator library(Dialect::kRuby, [&](const std::string& name) {
    const std::string field = prefix.empty() ? target_of(name) : prefix + field_of(name);
    if (field == "@body" && std::ranges::find(overwritten, field, target_of) == overwritten.end()) {
      filter.error_at(
          "match", "without overwrite, Logstash makes a list of both messages; here the capture replaces it");
    }
    return field;
  });
  for (const std::string& path : filter.texts("patterns_dir")) {
    try {
      library.define_from(path);
    } catch (const Error& error) {
      filter.error_at("patterns_dir",
                      fmt::format("{}; only Rollway's built-in patterns are known", error.what()));
    }
  }
  for (const auto& [name, pattern] : pairs_at(filter, "pattern_definitions"))
    library.define(name, pattern.text());
  filter.only("break_on_match", "true",
              "Rollway stops at the first pattern that matches; use one grok for each");
  filter.only("named_captures_only", "true", "Rollway makes fields only of captures that are named");
  filter.only("ecs_compatibility", "disabled",
              "Rollway's built-in patterns use the classic names for their fields");
  filter.note({"timeout_millis", "timeout_scope", "tag_on_timeout"},
              "Rollway limits every match by its steps");

  std::string field;
  std::vector<std::string> patterns;
  filter.in_key("match", [&] {
    for (const auto& [reference, value] : pairs_at(filter, "match")) {
      if (!field.empty() && field != field_of(reference))
        throw Error("Rollway's grok reads one field; use one for each");
      field = field_of(reference);
      for (const std::string& pattern : value.is_list() ? value.texts() : std::vector{value.text()}) {
        // In Logstash's grok, a dot takes newlines too.
        patterns.push_back("(?s)" + library.translate(pattern));
      }
    }
  });
  if (patterns.empty()) throw Error("it needs a match");
  const Json grok = component("grok", {{"field", field},
                                       {"pattern", one_or_list(patterns)},
                                       {"patterns", library.used()},
                                       {"keep_empty", filter.flag("keep_empty_captures", false)}});
  filter.in_key("match", [&] { validated({grok}, 0); });
  return with_outcome(grok, filter, "_grokparsefailure",
                      negated(has_type(field, {"text", "number", "flag"})));
}

// Each key of the document replaces the event's, but for a @timestamp that is not a time.
Steps replace_from_document() {
  const std::string time = fmt::format("{}.@timestamp", kDocument);
  const Json unnest = component("unnest", {{"field", kDocument}, {"merge", false}});
  // A time that has been read is removed, so one that is still there is malformed.
  Steps steps{component("parse_time", {{"field", time},
                                       {"format", std::vector<std::string>{"iso8601", "yyyy-MM-dd"}},
                                       {"keep_original", false},
                                       {"error_field", kFailed}})};
  append(steps, branch(test(time, "exists", true),
                       {assignment("set", "_@timestamp", "%{" + time + "}"), remove_fields({time, kFailed}),
                        unnest, component("timestamp", {{"preserve_existing", true}}),
                        component("tags", {{"add", "_timestampparsefailure"}})},
                       {remove_fields({time}), unnest}));
  return steps;
}

Steps import_json(const Settings& filter) {
  const std::string field = field_of(filter.require("source"));
  const Json target = filter.text("target");
  const Steps tags = failure_tags(filter, "_jsonparsefailure");
  const Json is_invalid = any_of({test(kFailed, "exists", true), negated(has_type(field, {"text"}))});
  Steps on_success =
      target.is_null() ? replace_from_document() : transfer("rename", kDocument, field_of(target.text()));
  append(on_success, import_decorations(filter));
  // Without a target, valid JSON that is not an object fails too, and is tagged whatever the options say.
  Steps on_failure = branch(filter.flag("skip_on_invalid_json", false) ? negated(is_invalid) : Json(), tags);
  on_failure.push_back(remove_fields({kFailed, kDocument}));
  // An event without the field is neither a success nor a failure.
  Steps steps{parse_document(field, kFailed)};
  append(steps, branch(target.is_null() ? has_type(kDocument, {"object"}) : negated(is_invalid), on_success,
                       on_failure));
  return branch(test(field, "exists", true), steps);
}

Steps import_date(const Settings& filter) {
  std::vector<std::string> formats = filter.texts("match");
  if (formats.size() < 2) throw filter.failure("match", "expected a field and at least one format");
  const std::string field = field_of(formats[0]);
  formats.erase(formats.begin());
  filter.in_key("match", [&] {
    for (std::string& format : formats) {
      format = is_among(format, {"ISO8601", "UNIX", "UNIX_MS"})
                   ? lower(format)
                   : import_date_pattern(filter, "match", format, DateLetters::kJoda);
    }
  });
  if (!filter.text("locale", "en").starts_with("en"))
    filter.error_at("locale", "Rollway reads English names");
  const Json parser = component("parse_time", {{"field", field},
                                               {"format", one_or_list(formats)},
                                               {"zone", translate_zone(filter.text("timezone", "local"))},
                                               {"target", target_of(filter.text("target", "@timestamp"))}});
  // An event without the field is neither a success nor a failure.
  return branch(test(field, "exists", true), with_outcome(parser, filter, "_dateparsefailure"));
}

Steps import_filter(const std::string& name, const Settings& filter) {
  if (name == "mutate") return import_mutate(filter);
  if (name == "grok") return import_grok(filter);
  if (name == "json") return import_json(filter);
  if (name == "date") return import_date(filter);
  if (name != "drop") throw Error("the filters mutate, grok, json, date and drop are imported");
  if (filter.text("percentage", "100") != "100")
    throw filter.failure("percentage", "Rollway does not sample");
  return {component("drop")};
}

// An else-if chain would nest deeper than a topology may. Its conditions must not be asked again after a
// branch has changed the event, so a long one marks the event as settled instead.
Steps import_chain(const Statement& first, const Report& report, size_t depth) {
  constexpr size_t kMaxNested = 4;
  std::vector<std::pair<Json, Steps>> branches;
  const Statement* last = &first;
  for (;; last = last->otherwise.data()) {
    try {
      const Json condition = import_condition(last->condition);
      validated({component("drop", {{"when", condition}})}, 0);
      branches.emplace_back(condition, import_filters(last->then, report, depth + 1));
    } catch (const Error& error) {
      throw LineError(last->line, error.what());
    }
    if (last->otherwise.size() != 1 || !last->otherwise[0].plugin.empty()) break;
  }
  Steps steps = import_filters(last->otherwise, report, depth + 1);
  if (branches.size() <= kMaxNested) {
    for (; !branches.empty(); branches.pop_back()) {
      steps = branch(branches.back().first, branches.back().second, steps);
    }
    return steps;
  }
  const std::string mark = fmt::format("@metadata.settled{}", depth);
  Steps flat;
  for (auto& [condition, then] : branches) {
    then.push_back(assignment("static", mark, true));
    append(flat, branch(all_of({test(mark, "exists", false), condition}), then));
  }
  append(flat, branch(test(mark, "exists", false), steps));
  flat.push_back(component("remove_fields", {{"fields", std::vector{mark}}}));
  return flat;
}

}  // namespace

Steps import_filters(const std::vector<Statement>& filters, const Report& report, size_t depth) {
  Steps steps;
  for (const Statement& statement : filters) {
    if (!statement.plugin.empty()) {
      const Settings filter = settings_of(statement, report);
      filter.try_import("filter", [&] {
        append(steps, validated(import_filter(statement.plugin, filter), statement.line));
      });
      continue;
    }
    try {
      Settings(report, {}, "if", statement.line).in_key("", [&] {
        append(steps, validated(import_chain(statement, report, depth), statement.line));
      });
    } catch (const LineError& error) {
      report.error(error.line, fmt::format("{}; the if of line {} is left out with all its branches",
                                           error.what(), statement.line));
    }
  }
  return steps;
}

}  // namespace rollway::importers::logstash
