#include "controller/commands/usage/suggestions.h"

#include "controller/commands/usage/levels.h"
#include "shared/base/text.h"

namespace rollway::commands {
namespace {

// Each step is tried on the whole sample, which takes time.
constexpr size_t kMaxOfEachKind = 5;
constexpr double kMinShare = 0.01;

std::optional<Json> step_for(const Pattern& pattern) {
  const PatternCounts& counts = pattern.counts;
  if (counts.error_events * 2 > counts.events || std::ranges::all_of(pattern.tokens, &Token::is_variable))
    return std::nullopt;
  Json when = Json::object();
  if (!pattern.field.empty()) when.set("field", pattern.field);
  when.set("regex", pattern_regex(pattern.example, pattern.tokens));
  for (const Json& condition : counts.error_conditions) when.at("not").push(condition);
  // With a tap's weights, equal sums may differ in their last digits.
  constexpr double kAll = 1 - 1e-9;
  if (counts.debug_events >= counts.events * kAll) return Json::object({{"type", "drop"}, {"when", when}});
  return Json::object({{"type", "sample"}, {"rate", Json::number("0.1")}, {"when", when}});
}

bool is_within(const std::string& name, const std::string& parent) {
  return name == parent || name.starts_with(parent + ".");
}

bool may_remove(const std::string& name, const std::vector<FieldUsage>& fields,
                const std::vector<std::string>& sink_fields) {
  const auto is_essential_part = [&name](const FieldUsage& field) {
    return is_within(field.name, name) && is_essential_field(field.name);
  };
  const auto overlaps = [&name](const std::string& read) {
    return is_within(read, name) || is_within(name, read);
  };
  return name != "@body" && std::ranges::none_of(fields, is_essential_part) &&
         std::ranges::none_of(sink_fields, overlaps);
}

bool keeps_parsed_text(const Json& step) {
  const std::string& type = step["type"].text();
  if (type == "parse_json")
    return step["keep_original"].flag() || (step.has("field") && !step.has("keep_original"));
  // The others often read only a part of their text, which would be lost.
  const bool reads_all =
      type == "csv" || type == "key_value" || type == "grok" || type == "dissect" || type == "cef";
  return reads_all && (!step.has("keep_original") || step["keep_original"].flag());
}

}  // namespace

std::vector<Suggestion> suggest_steps(const Ranking& ranking, const Json& steps,
                                      const std::vector<std::string>& sink_fields, size_t top) {
  std::vector<Suggestion> suggestions;
  const double min_bytes = ranking.bytes * kMinShare;
  for (size_t i = 0; i < std::min(top, ranking.patterns.size()) && suggestions.size() < kMaxOfEachKind; ++i) {
    const Pattern& pattern = ranking.patterns[i];
    if (const std::optional<Json> step = pattern.counts.bytes > min_bytes ? step_for(pattern) : std::nullopt)
      suggestions.push_back({fmt::format("pattern {}", i + 1), *step, std::nullopt, pattern.counts.events});
  }

  const size_t limit = suggestions.size() + kMaxOfEachKind;
  for (size_t i = 0; i < std::min(top, ranking.fields.size()) && suggestions.size() < limit; ++i) {
    const FieldUsage& field = ranking.fields[i];
    if (field.bytes <= min_bytes || !may_remove(field.name, ranking.fields, sink_fields)) continue;
    const std::vector<std::string> names{replace_all(field.name, "${", "$${")};
    suggestions.push_back(
        {"field " + field.name, Json::object({{"type", "remove_fields"}, {"fields", names}})});
  }

  // A sink that sends only the body would be left with empty records.
  const auto sends_only_body = [](const SinkTotals& totals) {
    return totals.sink.codec == "raw" && totals.sink.type != "avro";
  };
  if (std::ranges::any_of(ranking.sinks, sends_only_body)) return suggestions;
  for (size_t i = 0; i < steps.items().size(); ++i) {
    Json step = steps.items()[i];
    if (!keeps_parsed_text(step)) continue;
    step.set("keep_original", false);
    suggestions.push_back({fmt::format("the text that interceptors[{}] parses", i), step, i});
  }
  return suggestions;
}

}  // namespace rollway::commands
