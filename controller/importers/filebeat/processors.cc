#include <algorithm>

#include "controller/importers/common/dates.h"
#include "controller/importers/common/placeholders.h"
#include "controller/importers/common/regex.h"
#include "controller/importers/common/topology_builder.h"
#include "controller/importers/filebeat/translators.h"
#include "shared/base/text.h"

namespace rollway::importers::filebeat {
namespace {

// Rollway's name for one of the types of convert and dissect.
std::string_view type_named(std::string_view type) {
  return look_up(type, {{"long", "integer"}, {"double", "float"}}).value_or(type);
}

// drop_fields, or with `keeps`, include_fields.
Steps import_field_filter(const Settings& options, bool keeps) {
  options.ignore({"ignore_missing"});
  Strings names;
  Strings regexes;
  for (const std::string& name : options.texts("fields")) {
    if (name.size() > 2 && name.starts_with('/') && name.ends_with('/')) {
      regexes.push_back(name.substr(1, name.size() - 2));
    } else if (name != "@timestamp" && name != "type") {
      names.push_back(name);
    } else if (!keeps) {
      options.note_at("fields", "Filebeat never drops " + name + ", so it stays");
    }
  }
  if (!keeps) {
    if (names.empty() && regexes.empty()) return {};
    return component("remove_fields", {{"fields", if_any(names)}, {"regex", one_or_list(regexes)}});
  }
  const bool keeps_body = std::erase(names, "message") > 0;
  names.insert(names.end(), {"@timestamp", "type"});
  return {component("keep_fields", {{"fields", names}}), only_if(!keeps_body, remove_fields({"message"}))};
}

// The steps for each item of `fields`. They skip a field that is missing.
Steps for_each_field(const Settings& options, const std::function<Steps(const Settings&)>& translate) {
  options.ignore({"ignore_missing", "fail_on_error"});
  Steps steps;
  for (const Settings& item : options.items("fields")) {
    steps += translate(item);
    item.report_unread();
  }
  return steps;
}

// By default, Filebeat undoes all of a processor's moves if a source is missing or a target exists. Rollway
// cannot undo a step, so the steps run only under the condition that all of them will succeed.
Steps import_transfer(const Settings& options, std::string_view type) {
  const bool ignores_missing = options.flag("ignore_missing", false);
  std::vector<Json> requirements;
  // What an earlier move makes or removes cannot be tested beforehand.
  Strings touched;
  const auto test_before = [&touched](const std::string& field, bool must_exist) {
    return only_if(!overlaps(field, touched), test(field, "exists", must_exist));
  };
  const Steps all = for_each_field(options, [&](const Settings& item) {
    const std::string from = item.require("from");
    const std::string to = item.require("to");
    if (const Json is_free = test_before(to, false); !ignores_missing) {
      requirements.push_back(all_of({test_before(from, true), is_free}));
    } else if (!is_free.is_null()) {
      requirements.push_back(any_of({test_before(from, false), is_free}));
    }
    touched.push_back(to);
    if (type == "rename") touched.push_back(from);
    const Steps steps = transfer(type, from, to);
    return to == "message" ? branch(missing(to), steps) : preserving(steps[0]);
  });
  return options.flag("fail_on_error", true) && all.size() > 1 ? branch(all_of(requirements), all) : all;
}

Steps import_convert(const Settings& options) {
  const char* mode = options.text("mode", "copy") == "rename" ? "rename" : "copy";
  return for_each_field(options, [mode](const Settings& item) {
    const std::string from = item.require("from");
    const std::string to = item.text("to", from);
    const std::string type = item.text("type", "ip");
    return Steps{only_if(to != from, assignment(mode, from, write_target(to))),
                 only_if(type != "ip", ignoring_errors(assignment("convert", to, type_named(type))))};
  });
}

Steps import_replacement(const Settings& item) {
  return component("search_replace",
                   {{"field", item.require("field")},
                    {"when", has_type(item.require("field"), {"text"})},
                    {"regex", item.require("pattern")},
                    {"replacement", replace_all(item.text("replacement", ""), "\\", "\\\\")}});
}

// Filebeat writes none of a dissect's keys if the event has one of them, or a value in the way of one.
Json has_conflict(const Strings& fields) {
  std::vector<Json> tests;
  for (const std::string& field : fields) {
    tests.push_back(exists(field));
    for (size_t dot = field.find('.'); dot != std::string::npos; dot = field.find('.', dot + 1)) {
      Json is_in_the_way = has_type(field.substr(0, dot), {"text", "number", "flag", "list"});
      if (std::ranges::find(tests, is_in_the_way) == tests.end()) tests.push_back(std::move(is_in_the_way));
    }
  }
  return any_of(tests);
}

// The tokenizer becomes a regex. Its groups go below kDissected until it is known that they may be written.
Steps import_dissect(const Settings& options) {
  constexpr const char* kDissected = "@metadata.dissected";
  const std::string tokenizer = options.require("tokenizer");
  const std::string prefix = prefix_of(options.text("target_prefix", "dissect"));
  options.ignore({"ignore_failure"});
  const std::string input = options.text("field", "message");
  std::string regex = "(?s)^";
  Strings targets;
  Strings fields;
  Json types;
  std::string_view rest = tokenizer;
  const auto next_gap = [&rest] { return literal_regex(rest.substr(0, rest.find("%{"))); };
  while (const std::optional<Placeholder> found = take_placeholder(rest, "%{")) {
    Strings key = split(found->inside, '|');
    const bool is_padded = key[0].ends_with("->");
    if (is_padded) key[0].resize(key[0].size() - 2);
    if (key[0].find_first_of("+&*/#") != std::string::npos)
      throw options.failure("tokenizer", "the modifier in " + quote(key[0]) + " has no equivalent; use grok");
    const bool is_kept = !key[0].empty() && !key[0].starts_with('?');
    const std::string text = rest.empty() ? ".*" : ".*?";
    regex += literal_regex(found->before) + (is_kept ? "(" + text + ")" : text);
    if (is_padded && !next_gap().empty()) regex += "(?:" + next_gap() + ")*";
    if (!is_kept) continue;
    targets.push_back(prefix + key[0]);
    fields.push_back(prefix_of(kDissected) + targets.back());
    if (key.size() > 1 && key[1] != "ip") types.set(fields.back(), type_named(key[1]));
  }
  regex += next_gap();
  const Json is_text = has_type(input, {"text"});
  Steps steps{component("regex_extractor",
                        {{"regex", regex}, {"fields", fields}, {"field", input}, {"when", is_text}}),
              branch(all_of({is_text, missing(kDissected)}),
                     component("tags", {{"add", "dissect_parsing_error"}, {"field", "log.flags"}}))};
  if (const std::string sides = lower(options.text("trim_values", "none")); sides != "none") {
    if (!is_among(sides, {"left", "right", "all", "both"}))
      throw options.failure("trim_values", "expected none, left, right or all");
    const char* padding = sides == "left" ? "^ +" : sides == "right" ? R"((?<! ) +\z)" : R"(^ +|(?<! ) +\z)";
    steps += replace_matches(fields, padding);
  }
  if (!types.is_null()) steps += ignoring_errors(component("convert", {{"fields", types}}));
  const Json write = component("unnest", {{"field", kDissected}});
  if (options.flag("overwrite_keys", false)) return {steps, write};
  return {steps, branch(negated(has_conflict(targets)), write), remove_fields({kDissected})};
}

Steps import_timestamp(const Settings& options) {
  Strings formats;
  for (const std::string& layout : options.texts("layouts")) {
    const Strings more = options.in_key("layouts", [&] { return translate_go_layout(layout); });
    formats.insert(formats.end(), more.begin(), more.end());
  }
  options.ignore({"test", "ignore_missing", "ignore_failure", "id"});
  return component("parse_time", {{"field", options.require("field")},
                                  {"format", one_or_list(formats)},
                                  {"zone", translate_zone(options.text("timezone", "UTC"))},
                                  {"target", options.text("target_field")},
                                  {"error_field", kIgnoredError}});
}

Steps import_action(const std::string& name, const Settings& options) {
  if (name == "drop_event") return component("drop");
  if (name == "drop_fields") return import_field_filter(options, false);
  if (name == "include_fields") return import_field_filter(options, true);
  if (name == "add_fields")
    return constants_at(options, "fields", prefix_of(options.text("target", "fields")));
  if (name == "add_labels") return constants_at(options, "labels", "labels.");
  if (name == "add_tags")
    return component("tags", {{"add", options.texts("tags")}, {"field", options.text("target")}});
  if (name == "add_id") return component("uuid", {{"field", options.text("target_field", "@metadata._id")}});
  if (name == "rename") return import_transfer(options, "rename");
  if (name == "copy_fields") return import_transfer(options, "copy");
  if (name == "convert") return import_convert(options);
  if (name == "replace") return for_each_field(options, import_replacement);
  if (name == "decode_json_fields") return import_decode_json(options);
  if (name == "dissect") return import_dissect(options);
  if (name == "timestamp") return import_timestamp(options);
  if (name == "truncate_fields") {
    options.ignore({"ignore_missing", "fail_on_error"});
    const std::string size = options.require("max_bytes") + "B";
    return component("truncate", {{"max_size", size}, {"fields", options.texts("fields")}});
  }
  if (name == "add_host_metadata") {
    options.error_at("", "only the host's name is imported; add other facts as static fields, from labels");
    return component("host", {{"field", "host.hostname"}});
  }
  throw options.failure("", "Rollway has no equivalent");
}

// "then" and "else" hold one processor or a list.
Steps import_branch(const Settings& processor, std::string_view key) {
  const Settings lone = processor.below(key);
  return import_processors(lone.has("") ? std::vector{lone} : processor.items(key));
}

Steps import_processor(const Settings& processor) {
  if (processor.has("if")) {
    const Json condition = import_condition(processor, "if");
    const Steps then = import_branch(processor, "then");
    return branch(condition, then, import_branch(processor, "else"));
  }
  const Strings names = processor.child_keys();
  if (names.size() != 1) throw Error("a processor is one name with options below it; check the indentation");
  const Settings options = processor.below(names[0]);
  const Json condition = import_when(options);
  return branch(condition, import_action(names[0], options));
}

}  // namespace

Steps constants_at(const Settings& settings, std::string_view key, const std::string& prefix) {
  Json fields;
  for (const Setting& entry : settings.take_below(key)) {
    if (!entry.value.is_null()) fields.set(prefix + entry.key, entry.value);
  }
  return set_constants(fields);
}

Steps import_processors(const std::vector<Settings>& processors) {
  Steps steps;
  for (const Settings& each : processors) steps += try_import_steps(each, "processor", import_processor);
  return steps;
}

}  // namespace rollway::importers::filebeat
