#include <algorithm>
#include <ranges>

#include "controller/importers/common/dates.h"
#include "controller/importers/common/grok.h"
#include "controller/importers/common/topology_builder.h"
#include "controller/importers/logstash/translators.h"
#include "shared/base/text.h"

namespace rollway::importers::logstash {
namespace {

Json failure_tags(const Settings& filter, const char* usual_tag) {
  return add_tags(filter.has("tag_on_failure") ? filter.texts("tag_on_failure") : Strings{usual_tag});
}

// Logstash tags an event on which a parser fails, and applies add_field and the like only to the others.
// `also_fails` is a further condition that counts as a failure.
Steps with_outcome(const Json& parser, const Settings& filter, const char* tag, const Json& also_fails = {}) {
  const Steps on_failure{failure_tags(filter, tag), remove_fields({kFailed})};
  return {with_options(parser, {{"error_field", kFailed}}),
          branch(any_of({exists(kFailed), also_fails}), on_failure, import_common_options(filter))};
}

Steps import_grok(const Settings& filter) {
  const Strings overwritten = filter.texts("overwrite");
  const Json target = filter.text("target");
  const std::string prefix = target.is_null() ? "" : field_of(target.text()) + ".";
  GrokTranslator grok(Dialect::kRuby, [&](const std::string& name) {
    std::string field = prefix.empty() ? target_of(name) : prefix + field_of(name);
    if (field == "@body" && std::ranges::find(overwritten, field, target_of) == overwritten.end())
      filter.error_at("match", "without overwrite, Logstash keeps both messages; Rollway keeps the capture");
    return field;
  });
  grok.define_from(filter, "patterns_dir");
  for (const JsonMember& pair : pairs_at(filter, "pattern_definitions"))
    grok.define(pair.key, pair.value.text());
  filter.only("break_on_match", "true", "Rollway stops at the first match; use one grok for each pattern");
  filter.only("named_captures_only", "true", "Rollway makes fields only of captures that are named");
  filter.only("ecs_compatibility", "disabled", "Rollway's built-in patterns use the classic field names");
  filter.note({"timeout_millis", "timeout_scope", "tag_on_timeout"}, "Rollway limits steps, not time");

  std::string field;
  Strings patterns;
  filter.in_key("match", [&] {
    for (const auto& [reference, value, location] : pairs_at(filter, "match")) {
      if (!field.empty() && field != field_of(reference))
        throw Error("Rollway's grok reads one field; use one grok for each");
      field = field_of(reference);
      // In Logstash's grok, a dot matches newlines too.
      for (const std::string& pattern : value.is_list() ? value.texts() : Strings{value.text()})
        patterns.push_back("(?s)" + grok.translate(pattern));
    }
  });
  if (patterns.empty()) throw Error(R"(it needs a pattern in "match")");
  const Json step = component("grok", {{"field", field},
                                       {"pattern", one_or_list(patterns)},
                                       {"patterns", grok.used()},
                                       {"keep_empty", filter.flag("keep_empty_captures", false)}});
  filter.in_key("match", [&] { validated(step, 0); });
  return with_outcome(step, filter, "_grokparsefailure",
                      negated(has_type(field, {"text", "number", "flag"})));
}

// Each key of the document replaces the event's, except a @timestamp that is not a time.
Steps replace_from_document() {
  const std::string time = fmt::format("{}.@timestamp", kDocument);
  const Json unnest = component("unnest", {{"field", kDocument}, {"merge", false}});
  const Steps on_bad_time{assignment("set", "_@timestamp", "%{" + time + "}"), remove_fields({time, kFailed}),
                          unnest, preserving(component("timestamp")), add_tags("_timestampparsefailure")};
  // A time that has been parsed is removed, so one that is still there is malformed.
  return {component("parse_time", {{"field", time},
                                   {"format", Strings{"iso8601", "yyyy-MM-dd"}},
                                   {"keep_original", false},
                                   {"error_field", kFailed}}),
          branch(exists(time), on_bad_time, {remove_fields({time}), unnest})};
}

Steps import_json(const Settings& filter) {
  const std::string field = field_of(filter.require("source"));
  const Json target = filter.text("target");
  const Json tags = failure_tags(filter, "_jsonparsefailure");
  const Json is_valid = negated(any_of({exists(kFailed), negated(has_type(field, {"text"}))}));
  const Steps on_success{
      target.is_null() ? replace_from_document() : transfer("rename", kDocument, field_of(target.text())),
      import_common_options(filter)};
  // Without a target, valid JSON that is not an object fails too, and is tagged whatever the options say.
  const Json succeeds = target.is_null() ? has_type(kDocument, {"object"}) : is_valid;
  const Steps on_failure{branch(only_if(filter.flag("skip_on_invalid_json", false), is_valid), tags),
                         remove_fields({kFailed, kDocument})};
  // An event without the field is neither a success nor a failure.
  return branch(exists(field), {parse_document(field, kFailed), branch(succeeds, on_success, on_failure)});
}

Steps import_date(const Settings& filter) {
  Strings formats = filter.texts("match");
  if (formats.size() < 2) throw filter.failure("match", "expected a field and at least one format");
  const std::string field = field_of(formats[0]);
  formats.erase(formats.begin());
  for (std::string& format : formats) {
    const bool is_named = is_among(format, {"ISO8601", "UNIX", "UNIX_MS"});
    format = is_named ? lower(format) : import_date_pattern(filter, "match", format, DateLetters::kJoda);
  }
  if (!filter.text("locale", "en").starts_with("en")) filter.error_at("locale", "Rollway reads only English");
  const Json parser = component("parse_time", {{"field", field},
                                               {"format", one_or_list(formats)},
                                               {"zone", translate_zone(filter.text("timezone", "local"))},
                                               {"target", target_of(filter.text("target", "@timestamp"))}});
  // An event without the field is neither a success nor a failure.
  return branch(exists(field), with_outcome(parser, filter, "_dateparsefailure"));
}

Steps import_drop(const Settings& filter) {
  if (filter.text("percentage", "100") == "100") return component("drop");
  throw filter.failure("percentage", "Rollway does not sample");
}

Steps import_filter(const std::string& name, const Settings& filter) {
  if (name == "mutate") return import_mutate(filter);
  if (name == "grok") return import_grok(filter);
  if (name == "json") return import_json(filter);
  if (name == "date") return import_date(filter);
  if (name == "drop") return import_drop(filter);
  throw Error("only the filters mutate, grok, json, date and drop are imported");
}

// A short chain of else-ifs is nested. A long one would nest deeper than a topology may, so its branches
// follow each other. A branch may change what a later condition reads, so the one that runs marks the event,
// and the later ones skip marked events.
Steps import_conditional(const Statement& conditional, const Report& report, size_t depth) {
  constexpr size_t kMaxNested = 4;
  std::vector<std::pair<Json, Steps>> branches;
  for (const Branch& each : conditional.branches) {
    try {
      const Json condition = import_condition(each.condition);
      branches.emplace_back(condition, import_filters(each.then, report, depth + 1));
    } catch (const Error& error) {
      throw LineError(each.line, error.what());
    }
  }
  Steps rest = import_filters(conditional.otherwise, report, depth + 1);
  if (branches.size() <= kMaxNested) {
    for (const auto& [condition, steps] : std::views::reverse(branches))
      rest = branch(condition, steps, rest);
    return rest;
  }
  const std::string mark = fmt::format("@metadata.settled{}", depth);
  Steps steps;
  for (const auto& [condition, then] : branches)
    steps += branch(all_of({missing(mark), condition}), {then, assignment("static", mark, true)});
  return {steps, branch(missing(mark), rest), remove_fields({mark})};
}

}  // namespace

Steps import_filters(const Block& filters, const Report& report, size_t depth) {
  Steps steps;
  for (const Statement& statement : filters) {
    if (statement.branches.empty()) {
      const auto translate = [&](const Settings& filter) { return import_filter(statement.plugin, filter); };
      steps += try_import_steps(settings_of(statement, report), "filter", translate);
      continue;
    }
    try {
      Settings(report, {}, "if", statement.line).in_key("", [&] {
        steps += validated(import_conditional(statement, report, depth), statement.line);
      });
    } catch (const LineError& error) {
      report.error(error.line, fmt::format("{}; the if of line {} is left out with all its branches",
                                           error.what(), statement.line));
    }
  }
  return steps;
}

}  // namespace rollway::importers::logstash
