#include <algorithm>
#include <iterator>
#include <map>

#include "controller/importers/common/dates.h"
#include "controller/importers/common/regex.h"
#include "controller/importers/common/topology_builder.h"
#include "controller/importers/filebeat/own_fields.h"
#include "controller/importers/filebeat/translators.h"
#include "shared/base/text.h"

namespace rollway::importers::filebeat {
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

// Filebeat compares like with like: no number equals a text, contains one or matches a regexp.
Json import_comparison(const Settings& when, const std::string& kind, const Setting& entry) {
  const Json& value = entry.value;
  if (value.is_null() || value.is_list() || value.is_object()) {
    throw when.failure(
        kind + "." + entry.key,
        R"(Filebeat takes one value here; for several, write a condition for each below "or")");
  }
  if (kind != "equals")
    return has_type(entry.key, {"text", "list"}, kind == "regexp" ? "regex" : kind, value.text());
  // A variable gets its type from its value, which only the node knows.
  if (value.text().starts_with("${env:")) return has_type(entry.key, {"text", "number", "flag"}, kind, value);
  return equals(entry.key, value);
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
    item.report_unread();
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
    item.report_unread();
  }
  return steps;
}

// By default, Filebeat undoes all of a processor's moves if a source is missing or a target is taken.
Steps import_transfer(const Settings& options, std::string_view type) {
  const bool ignores_missing = options.flag("ignore_missing", false);
  std::vector<std::string> touched;
  std::vector<Json> requirements;
  const Steps all = for_each_field(options, [&](const Settings& item) {
    const std::string from = item.require("from");
    const std::string to = item.require("to");
    // What an earlier move makes or frees cannot be tested beforehand.
    const auto test_before = [&touched](const std::string& field, bool exists) {
      const auto overlaps = [&field](const std::string& other) {
        return covers(other, field) || covers(field, other);
      };
      return std::ranges::any_of(touched, overlaps) ? Json() : test(field, "exists", exists);
    };
    if (const Json is_free = test_before(to, false); !ignores_missing) {
      requirements.push_back(all_of({test_before(from, true), is_free}));
    } else if (!is_free.is_null()) {
      requirements.push_back(any_of({test_before(from, false), is_free}));
    }
    touched.push_back(to);
    if (type == "rename") touched.push_back(from);
    Steps steps = transfer(type, from, to);
    if (to == "message") return branch(test(to, "exists", false), steps);
    steps[0].set("preserve_existing", true);
    return steps;
  });
  return options.flag("fail_on_error", true) && all.size() > 1 ? branch(all_of(requirements), all) : all;
}

Steps import_convert(const Settings& options) {
  const std::string mode = options.text("mode", "copy") == "rename" ? "rename" : "copy";
  return for_each_field(options, [&mode](const Settings& item) {
    const std::string from = item.require("from");
    const std::string to = item.text("to", from);
    const std::string type = item.text("type", "ip");
    Steps steps;
    if (to != from) steps.push_back(assignment(mode, from, target_of(to)));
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
                            {"when", has_type(item.require("field"), {"text"})},
                            {"regex", item.require("pattern")},
                            {"replacement", replace_all(item.text("replacement", ""), "\\", "\\\\")}})};
  });
}

// Filebeat writes none of a dissect's keys if the event has one of them, or a value in the way of one.
Json is_any_taken(const std::vector<std::string>& fields) {
  std::vector<Json> tests;
  for (const std::string& field : fields) {
    tests.push_back(test(field, "exists", true));
    for (size_t dot = field.find('.'); dot != std::string::npos; dot = field.find('.', dot + 1)) {
      Json is_in_the_way = has_type(field.substr(0, dot), {"text", "number", "flag", "list"});
      if (std::ranges::find(tests, is_in_the_way) == tests.end()) tests.push_back(std::move(is_in_the_way));
    }
  }
  return any_of(tests);
}

Steps import_dissect(const Settings& options) {
  const std::string tokenizer = options.require("tokenizer");
  const std::string prefix = prefix_of(options.text("target_prefix", "dissect"));
  options.take("ignore_failure");
  const std::string input = options.text("field", "message");
  // The values wait here until it is known that they may be written.
  const std::string waiting = "@metadata.dissected";
  std::string regex = "(?s)^";
  std::vector<std::string> targets;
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
    targets.push_back(prefix + key[0]);
    fields.push_back(waiting + "." + targets.back());
    if (key.size() > 1 && key[1] != "ip") {
      types.set(fields.back(), key[1] == "long" ? "integer" : key[1] == "double" ? "float" : key[1]);
    }
  }
  const Json is_text = has_type(input, {"text"});
  Steps steps{component("regex_extractor",
                        {{"regex", regex}, {"fields", fields}, {"field", input}, {"when", is_text}})};
  append(steps, branch(all_of({is_text, test(waiting, "exists", false)}),
                       {component("tags", {{"add", "dissect_parsing_error"}, {"field", "log.flags"}})}));
  if (const std::string sides = lower(options.text("trim_values", "none")); sides != "none") {
    if (!is_among(sides, {"left", "right", "all", "both"}))
      throw options.failure("trim_values", "expected none, left, right or all");
    const char* padding = sides == "left" ? "^ +" : sides == "right" ? R"((?<! ) +\z)" : R"(^ +|(?<! ) +\z)";
    steps.push_back(component("search_replace", {{"field", fields}, {"regex", padding}}));
  }
  if (!types.is_null())
    steps.push_back(component("convert", {{"fields", types}, {"error_field", kQuietError}}));
  const Json write = component("unnest", {{"field", waiting}});
  if (options.flag("overwrite_keys", false)) {
    steps.push_back(write);
  } else {
    append(steps, branch(negated(is_any_taken(targets)), {write}));
    steps.push_back(remove_fields({waiting}));
  }
  return steps;
}

Steps import_timestamp(const Settings& options) {
  std::vector<std::string> formats;
  for (const std::string& layout : options.texts("layouts")) {
    options.in_key("layouts",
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
  const std::vector<std::string> child_keys = processor.child_keys();
  if (child_keys.size() != 1)
    throw Error("a processor is one name with its options below it; check the indentation");
  const Settings options = processor.below(child_keys[0]);
  const Json condition = import_when(options);
  return branch(condition, import_action(child_keys[0], options));
}

}  // namespace

Json import_condition(const Settings& when) {
  std::vector<Json> tests;
  for (const std::string& kind : when.child_keys()) {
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
      if (is_among(kind, {"equals", "contains", "regexp"}))
        tests.push_back(import_comparison(when, kind, entry));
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
    processor.try_import("processor",
                         [&] { append(steps, validated(import_processor(processor), processor.line())); });
  }
  return steps;
}

}  // namespace rollway::importers::filebeat
