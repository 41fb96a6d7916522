#include <algorithm>
#include <iterator>
#include <map>

#include "controller/filebeat/components.h"
#include "controller/translation/dates.h"
#include "controller/translation/draft.h"
#include "controller/translation/regex.h"
#include "shared/base/text.h"

namespace rollway::importing::filebeat {
namespace {

std::string target_of(const std::string& field) { return field == "message" ? "@body" : field; }

std::string prefix_of(const std::string& target) { return target.empty() ? "" : target + "."; }

std::vector<std::string> networks_of(const std::vector<std::string>& names) {
  std::vector<std::string> ranges;
  for (const std::string& name : names) {
    const std::string_view known = name == "private"    ? "10.0.0.0/8 172.16.0.0/12 192.168.0.0/16 fd00::/8"
                                   : name == "loopback" ? "127.0.0.0/8 ::1/128"
                                                        : std::string_view(name);
    for (std::string& range : words_of(known)) ranges.push_back(std::move(range));
  }
  return ranges;
}

Json import_range(const Settings& when, const Setting& entry) {
  static const std::map<std::string, const char*> kBounds{
      {"gt", "above"}, {"gte", "at_least"}, {"lt", "below"}, {"lte", "at_most"}};
  const size_t dot = entry.key.rfind('.');
  const auto bound = kBounds.find(entry.key.substr(dot + 1));
  if (bound == kBounds.end() || dot == std::string::npos) {
    throw when.failure("range." + entry.key, "expected a field with gt, gte, lt or lte");
  }
  return test(entry.key.substr(0, dot), bound->second, entry.value);
}

// Without its condition, a processor would run on every event.
Json condition_at(const Settings& settings, std::string_view key) {
  Json condition = import_condition(key.empty() ? settings : settings.below(key));
  if (condition.is_null()) throw settings.failure(key, "this tests nothing");
  return condition;
}

std::vector<Json> conditions_at(const Settings& when, std::string_view key) {
  const Setting* list = when.take(key);
  const size_t count = list != nullptr ? list->value.items().size() : 0;
  const std::vector<Settings> items = count > 0 ? when.items(key) : std::vector<Settings>();
  if (items.empty() || items.size() != count)
    throw when.failure(key, R"(expected a list of conditions; start each with "- ")");
  std::vector<Json> conditions;
  for (const Settings& item : items) {
    conditions.push_back(condition_at(item, ""));
    item.finish();
  }
  return conditions;
}

Steps import_pruning(const Settings& options, bool keeps) {
  options.take("ignore_missing");
  Json names;
  std::vector<std::string> regexes;
  for (const std::string& name : options.texts("fields")) {
    if (name.size() > 2 && name.starts_with('/') && name.ends_with('/')) {
      regexes.push_back(name.substr(1, name.size() - 2));
    } else if (name != "@timestamp" && name != "type") {
      names.push(name);
    } else if (!keeps) {
      options.note_at("fields", fmt::format("Filebeat never drops {}, so it stays", name));
    }
  }
  if (!keeps) {
    if (names.is_null() && regexes.empty()) return {};
    return {component("remove_fields", {{"fields", names}, {"regex", one_or_list(regexes)}})};
  }
  const bool keeps_body = std::erase(names.items(), Json("message")) > 0;
  names.push("@timestamp");
  names.push("type");
  Steps steps{component("keep_fields", {{"fields", names}})};
  if (!keeps_body)
    steps.push_back(component("remove_fields", {{"fields", std::vector<std::string>{"message"}}}));
  return steps;
}

// A step for each item of `fields`. Those whose field is missing are passed over.
Steps for_each_field(const Settings& options, const std::function<Steps(const Settings&)>& translate) {
  options.take("ignore_missing");
  options.take("fail_on_error");
  Steps steps;
  for (const Settings& item : options.items("fields")) {
    append(steps, translate(item));
    item.finish();
  }
  return steps;
}

Steps import_transfer(const Settings& options, std::string_view type) {
  return for_each_field(options, [type](const Settings& item) {
    Json step = assignment(type, item.require("from"), target_of(item.require("to")));
    step.set("preserve_existing", true);
    return Steps{step};
  });
}

Steps import_convert(const Settings& options) {
  const std::string transfer = options.text("mode", "copy") == "rename" ? "rename" : "copy";
  return for_each_field(options, [&transfer](const Settings& item) {
    const std::string from = item.require("from");
    const std::string to = item.text("to", from);
    const std::string type = item.text("type", "ip");
    Steps steps;
    if (to != from) steps.push_back(assignment(transfer, from, target_of(to)));
    if (type == "ip") return steps;
    steps.push_back(assignment("convert", to,
                               type == "long"     ? "integer"
                               : type == "double" ? "float"
                                                  : type));
    steps.back().set("error_field", kQuietError);
    return steps;
  });
}

Steps import_replace(const Settings& options) {
  return for_each_field(options, [](const Settings& item) {
    return Steps{component("search_replace",
                           {{"field", item.require("field")},
                            {"regex", item.require("pattern")},
                            {"replacement", replace_all(item.text("replacement", ""), "\\", "\\\\")}})};
  });
}

Steps import_decode_json(const Settings& options) {
  options.only("max_depth", "1",
               "Rollway does not read JSON that is quoted within JSON; add a parse_json for it");
  options.only("expand_keys", "false", "Rollway leaves a key with dots as one key");
  options.take("process_array");
  const Json target = options.text("target");
  const bool is_at_root = target == Json("");
  const bool overwrites = options.flag("overwrite_keys", false);
  const char* error_field = options.flag("add_error_key", false) ? "error.message" : kQuietError;
  Steps steps;
  for (const std::string& field : options.texts("fields")) {
    // The document's own message takes the place of the text, if it has one.
    const bool may_replace_body = is_at_root && overwrites && field == "message";
    if (may_replace_body) steps.push_back(assignment("rename", "@body", "message"));
    steps.push_back(component("parse_json", {{"field", field},
                                             {"target", target.is_null() ? Json(field)
                                                        : is_at_root     ? Json()
                                                                         : target},
                                             {"keep_original", !target.is_null()},
                                             {"preserve_existing", is_at_root && !overwrites},
                                             {"error_field", error_field}}));
    // A message that is an object stays a field.
    if (may_replace_body)
      append(steps, branch(test("message", "starts_with", ""), {assignment("rename", "message", "@body")}));
  }
  return steps;
}

Steps import_dissect(const Settings& options) {
  const std::string tokenizer = options.require("tokenizer");
  const std::string prefix = prefix_of(options.text("target_prefix", "dissect"));
  options.take("ignore_failure");
  options.take("overwrite_keys");
  std::string regex = "(?s)^";
  std::vector<std::string> fields;
  Json types;
  for (std::string_view rest = tokenizer; !rest.empty();) {
    const size_t start = rest.find("%{");
    const size_t end = rest.find('}', start);
    regex += literal_regex(rest.substr(0, start));
    if (end == std::string_view::npos) break;
    std::vector<std::string> key = split(rest.substr(start + 2, end - start - 2), '|');
    rest.remove_prefix(end + 1);
    const bool is_padded = key[0].ends_with("->");
    if (is_padded) key[0].resize(key[0].size() - 2);
    if (key[0].find_first_of("+&*/#") != std::string::npos) {
      throw options.failure("tokenizer",
                            fmt::format("the modifier in {} has no equivalent; use grok", quote(key[0])));
    }
    const bool is_kept = !key[0].empty() && !key[0].starts_with('?');
    const char* text = rest.empty() ? ".*" : ".*?";
    regex += is_kept ? fmt::format("({})", text) : text;
    const std::string_view gap = rest.substr(0, rest.find("%{"));
    if (is_padded && !gap.empty()) regex += "(?:" + literal_regex(gap) + ")*";
    if (!is_kept) continue;
    fields.push_back(target_of(prefix + key[0]));
    if (key.size() > 1 && key[1] != "ip") {
      types.set(fields.back(), key[1] == "long" ? "integer" : key[1] == "double" ? "float" : key[1]);
    }
  }
  Steps steps{
      component("regex_extractor", {{"regex", regex}, {"fields", fields}, {"field", options.text("field")}})};
  if (const std::string sides = lower(options.text("trim_values", "none")); sides != "none") {
    if (!is_among(sides, {"left", "right", "all", "both"}))
      throw options.failure("trim_values", "expected none, left, right or all");
    const char* padding = sides == "left" ? "^ +" : sides == "right" ? R"((?<! ) +\z)" : R"(^ +|(?<! ) +\z)";
    steps.push_back(component("search_replace", {{"field", fields}, {"regex", padding}}));
  }
  if (!types.is_null())
    steps.push_back(component("convert", {{"fields", types}, {"error_field", kQuietError}}));
  return steps;
}

Steps import_timestamp(const Settings& options) {
  std::vector<std::string> formats;
  for (const std::string& layout : options.texts("layouts")) {
    options.blame("layouts",
                  [&] { std::ranges::move(translate_go_layout(layout), std::back_inserter(formats)); });
  }
  for (const char* key : {"test", "ignore_missing", "ignore_failure", "id"}) options.take(key);
  return {component("parse_time", {{"field", options.require("field")},
                                   {"format", one_or_list(formats)},
                                   {"zone", translate_zone(options.text("timezone", "UTC"))},
                                   {"target", options.text("target_field")},
                                   {"error_field", kQuietError}})};
}

Steps import_action(const std::string& name, const Settings& options) {
  if (name == "drop_event") return {component("drop")};
  if (name == "drop_fields" || name == "include_fields")
    return import_pruning(options, name == "include_fields");
  if (name == "add_fields")
    return constants_at(options, "fields", prefix_of(options.text("target", "fields")));
  if (name == "add_labels") return constants_at(options, "labels", "labels.");
  if (name == "add_tags")
    return {component("tags", {{"add", options.texts("tags")}, {"field", options.text("target")}})};
  if (name == "add_id")
    return {component("uuid", {{"field", options.text("target_field", "@metadata._id")}})};
  if (name == "rename") return import_transfer(options, "rename");
  if (name == "copy_fields") return import_transfer(options, "copy");
  if (name == "convert") return import_convert(options);
  if (name == "replace") return import_replace(options);
  if (name == "decode_json_fields") return import_decode_json(options);
  if (name == "dissect") return import_dissect(options);
  if (name == "timestamp") return import_timestamp(options);
  if (name == "truncate_fields") {
    options.take("ignore_missing");
    options.take("fail_on_error");
    return {component(
        "truncate", {{"max_size", options.require("max_bytes") + "B"}, {"fields", options.texts("fields")}})};
  }
  if (name == "add_host_metadata") {
    options.error_at(
        "", "of the host's facts only its name is imported; add others as static fields, from labels");
    return {component("host", {{"field", "host.hostname"}})};
  }
  throw options.failure("", "Rollway has nothing like this");
}

Steps import_processor(const Settings& processor) {
  if (processor.has("if")) {
    const Json condition = condition_at(processor, "if");
    const auto steps_at = [&processor](std::string_view key) {
      const Settings lone = processor.below(key);
      return import_processors(lone.has("") ? std::vector{lone} : processor.items(key));
    };
    const Steps then = steps_at("then");
    return branch(condition, then, steps_at("else"));
  }
  const std::vector<std::string> heads = processor.heads();
  if (heads.size() != 1)
    throw Error("a processor is one name with its options below it; check the indentation");
  const Settings options = processor.below(heads[0]);
  const Json condition = import_when(options);
  return branch(condition, import_action(heads[0], options));
}

}  // namespace

Json import_condition(const Settings& when) {
  std::vector<Json> tests;
  for (const std::string& kind : when.heads()) {
    if (kind == "not") {
      tests.push_back(negated(condition_at(when, "not")));
    } else if (kind == "and" || kind == "or") {
      tests.push_back(kind == "and" ? all_of(conditions_at(when, kind)) : any_of(conditions_at(when, kind)));
    } else if (kind == "has_fields") {
      for (const std::string& field : when.texts(kind)) tests.push_back(test(field, "exists", true));
    } else if (!is_among(kind, {"equals", "contains", "regexp", "range", "network"})) {
      throw when.failure(kind, "there is no such condition");
    }
    for (const Setting& entry : when.take_below(kind)) {
      if (kind == "range") tests.push_back(import_range(when, entry));
      if (kind == "network")
        tests.push_back(test(entry.key, kind, networks_of(when.texts(kind + "." + entry.key))));
      if (kind == "equals") tests.push_back(test(entry.key, kind, entry.value));
      if (kind == "contains" || kind == "regexp") {
        tests.push_back(test(entry.key, kind == "regexp" ? "regex" : kind, entry.value.text()));
      }
    }
  }
  return all_of(tests);
}

Json import_when(const Settings& settings) {
  return settings.has("when") ? condition_at(settings, "when") : Json();
}

Steps import_processors(const std::vector<Settings>& processors) {
  Steps steps;
  for (const Settings& processor : processors) {
    processor.attempt("processor",
                      [&] { append(steps, checked(import_processor(processor), processor.line())); });
  }
  return steps;
}

}  // namespace rollway::importing::filebeat
