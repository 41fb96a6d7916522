// Turns a morphline's commands into interceptors. A command that fails drops its record.

#include <algorithm>

#include "controller/importers/common/dates.h"
#include "controller/importers/common/grok.h"
#include "controller/importers/common/topology_builder.h"
#include "controller/importers/flume/hocon.h"
#include "controller/importers/flume/translators.h"
#include "shared/base/file.h"
#include "shared/base/path.h"
#include "shared/base/text.h"

namespace rollway::importers::flume {
namespace {

constexpr const char* kAttachment = "_attachment_body";
constexpr const char* kScratch = "@metadata.text";
constexpr const char* kUnused = "@metadata.unused";

// What the commands so far have done to a record.
//
// Morphlines keep text in a field named "message", which Rollway reads as the body while there is one. So
// once a command has consumed the body, a new body is kept in kHiddenBody until the last step.
struct Record {
  // Rollway's name for one of its fields.
  std::string field(std::string_view name) const {
    return name != kAttachment ? header(name) : is_body_consumed ? kHiddenBody : "@body";
  }

  bool is_body_consumed = false;
  bool has_document = false;      // readJson has filled kDocument
  bool is_body_document = false;  // the attachment is still that document
  size_t grok_conditions = 0;
};

// The "literal:", "glob:" and "regex:" patterns by which removeFields names fields.
struct NamePatterns {
  explicit NamePatterns(const Strings& patterns) {
    for (const std::string& pattern : patterns) {
      const std::string text = pattern.substr(pattern.find(':') + 1);
      if (pattern.starts_with("literal:")) {
        names.push_back(text);
      } else if (pattern.starts_with("regex:")) {
        regexes.push_back(java_name_regex(text));
      } else if (pattern.starts_with("glob:") || pattern == "*") {
        regexes.push_back(anchored(replace_all(replace_all(literal_regex(text), "\\*", ".*"), "\\?", ".")));
      } else {
        throw Error("{} needs literal:, glob: or regex: before it", quote(pattern));
      }
    }
  }

  std::string as_regex() const {
    Strings all = regexes;
    for (const std::string& name : names) all.push_back(anchored(literal_regex(name)));
    return all.empty() ? "(*FAIL)" : join(all, "|");
  }

  bool empty() const { return names.empty() && regexes.empty(); }
  bool match(std::string_view name) const { return matches(as_regex(), name); }

  Strings names;
  Strings regexes;
};

Strings columns_at(const Settings& options, std::string_view key, const Record& record) {
  Strings fields = options.texts(key);
  for (std::string& name : fields) name = name.empty() ? kUnused : record.field(name);
  return fields;
}

// An empty column makes no field, unless the command has addEmptyStrings.
Steps remove_empty(const Strings& fields) {
  Steps steps;
  for (const std::string& name : fields) {
    if (name != kUnused) steps += branch(test(name, "equals", ""), remove_fields({name}));
  }
  return steps;
}

// Drops the events whose line a reader would skip.
Steps read_body(const Settings& options, Record& record) {
  if (std::exchange(record.is_body_consumed, true)) throw Error("the body has been read already");
  check_charset(options, "charset");
  options.only("ignoreFirstLine", "false", "each event is a first line here, so this is imported as false");
  const std::string comment = options.text("commentPrefix", "");
  const Json is_comment = only_if(!comment.empty(), test("@body", "starts_with", comment));
  return drop_if(any_of({test("@body", "equals", ""), is_comment}));
}

Steps import_read_csv(const Settings& options, Record& record) {
  Steps steps = read_body(options, record);
  const Strings fields = columns_at(options, "columns", record);
  steps += component("csv", {{"fields", fields},
                             {"separator", options.text("separator")},
                             {"quote", options.text("quoteChar", "")},
                             {"trim", options.flag("trim", true)},
                             {"strict", false},
                             {"keep_original", false},
                             {"on_error", "drop"}});
  options.note_at("columns", "values after the last column make no fields");
  return {steps, options.flag("addEmptyStrings", true) ? Steps() : remove_empty(fields)};
}

Steps import_read_json(Record& record) {
  record.is_body_consumed = record.has_document = record.is_body_document = true;
  return component("parse_json", {{"target", kDocument}, {"keep_original", false}, {"on_error", "drop"}});
}

Steps import_extract_json_paths(const Settings& options, const Record& record) {
  options.ignore({"flatten"});  // it concerns only paths into lists
  Steps steps;
  for (const Setting& entry : options.take_below("paths")) {
    std::string source = kDocument;
    for (const std::string& key : words_of(entry.value.text(), "/")) source += "." + header(trim(key));
    if (contains(source, "[]")) {
      options.error_at("paths." + entry.key, "Rollway cannot name an item of a list; this path is left out");
      continue;
    }
    if (steps.empty() || steps.back()["fields"].has(source)) steps += component("copy");
    steps.back().at("fields").set(source, record.field(entry.key));
  }
  return steps;
}

// A step for each field that it reads.
Steps import_grok(const Settings& options, const Record& record, bool may_extract) {
  const bool extracts = options.text("extract", "true") != "false" && may_extract;
  GrokTranslator grok(Dialect::kJava,
                      [&](const auto& name) { return extracts ? record.field(name) : kUnused; });
  grok.define_from(options, "dictionaryFiles");
  options.note({"dictionaryResources"}, "Rollway's built-in patterns are used in place of these");
  grok.define_each(options.text("dictionaryString", ""));
  options.ignore({"numRequiredMatches"});  // it matters only for a field with several values
  const bool is_whole = !options.flag("findSubstrings", false);
  const bool keeps_empty = options.flag("addEmptyStrings", false);
  Steps steps;
  for (const Setting& entry : options.take_below("expressions")) {
    const std::string pattern = options.translated("expressions." + entry.key,
                                                   [&](const auto& text) { return grok.translate(text); });
    steps += component("grok", {{"field", record.field(entry.key)},
                                {"pattern", is_whole ? anchored(pattern) : pattern},
                                {"patterns", grok.used()},
                                {"keep_empty", keeps_empty}});
  }
  if (steps.empty()) throw Error("it has no expressions");
  return steps;
}

Steps import_split(const Settings& options, const Record& record) {
  std::string input = record.field(options.require("inputField"));
  std::string separator = options.require("separator");
  const bool trims = options.flag("trim", true);
  const bool keeps_empty = options.flag("addEmptyStrings", false);
  Steps steps;
  if (options.flag("isRegex", false)) {
    // Rollway splits at fixed text, so each match first becomes a control character.
    separator = "\x1f";
    steps = {assignment("copy", input, kScratch),
             replace_matches(kScratch, options.translated("separator", java_regex), separator)};
    input = kScratch;
  }
  if (const Json output = options.text("outputField"); !output.is_null()) {
    const std::string list = record.field(output.text());
    steps += assignment("copy", input, list);
    if (!keeps_empty) {
      const std::string gap = literal_regex(separator);
      const std::string empty_item = fmt::format(R"((?<=^|{0}){1}(?:{0}|\z))", gap, trims ? R"(\s*?)" : "");
      steps += {replace_matches(list, empty_item), replace_matches(list, gap + R"(\z)")};
    }
    return {steps, component("split", {{"fields", list}, {"separator", separator}}),
            only_if(trims, component("trim", {{"fields", list}}))};
  }
  const Strings fields = columns_at(options, "outputFields", record);
  steps += component("csv", {{"field", input},
                             {"fields", fields},
                             {"separator", separator},
                             {"quote", ""},
                             {"trim", trims},
                             {"strict", false}});
  return {steps, keeps_empty ? Steps() : remove_empty(fields)};
}

// Each item of the input is one pair.
Steps import_split_key_value(const Settings& options, const Record& record) {
  options.only("isRegex", "false", "Rollway separates a key from its value only by fixed text");
  options.only("trim", "true", "Rollway always trims keys and values");
  const std::string separator = options.text("separator", "=");
  Steps steps = assignment("copy", record.field(options.require("inputField")), kScratch);
  if (!options.flag("addEmptyStrings", false))
    steps += replace_matches(kScratch, fmt::format(R"(^(?>.*?{})\s*$)", literal_regex(separator)));
  return {steps, component("join", {{"fields", kScratch}, {"separator", "\n"}}),
          component("key_value", {{"field", kScratch},
                                  {"pair_separators", "\n"},
                                  {"value_separator", separator},
                                  {"prefix", options.text("outputFieldPrefix")},
                                  {"keep_original", false}})};
}

// The step that sets `target` to a value in which @{name} stands for a field.
Json set_value(const std::string& target, std::string_view value, const Record& record) {
  std::string text;
  while (const std::optional<Placeholder> found = take_placeholder(value, "@{")) {
    if (found->inside.empty()) throw Error("Rollway cannot put a whole record into a field");
    const std::string source = record.field(found->inside);
    if (text.empty() && found->before.empty() && value.empty()) return assignment("copy", source, target);
    text += literal_template(found->before) + "%{" + source + "}";
  }
  if (text.empty()) return assignment("static", target, value);
  return ignoring_errors(assignment("set", target, text + literal_template(value)));
}

Steps import_set_values(const Settings& options, Record& record) {
  Steps steps;
  for (const Setting& entry : options.take_below("")) {
    const Strings values = options.texts(entry.key);
    const std::string target = record.field(entry.key);
    if (entry.key == kAttachment) record.is_body_document = false;
    if (values.size() > 1) throw options.failure(entry.key, "a Flume header holds one value");
    if (values.empty()) {
      steps += entry.key == kAttachment ? remove_fields({target}) : remove_headers({entry.key}, {});
    } else {
      steps += options.in_key(entry.key, [&] { return set_value(target, values[0], record); });
    }
  }
  return steps;
}

Steps import_find_replace(const Settings& options, const Record& record) {
  const std::string pattern = options.require("pattern");
  std::string regex = literal_regex(pattern);
  std::string replacement = literal_replacement(options.require("replacement"));
  if (options.flag("isRegex", false)) {
    if (contains(pattern, "%{")) throw options.failure("pattern", "grok names are not supported here");
    regex = options.translated("pattern", java_regex);
    replacement = options.translated(
        "replacement", [&](const auto& text) { return translate_replacement(text, regex, Dialect::kJava); });
  }
  const Json step = replace_matches(record.field(options.require("field")), regex, replacement);
  return with_options(step, {{"first_only", options.flag("replaceFirst", false)}});
}

std::string time_format_of(const std::string& pattern) {
  if (pattern == "unixTimeInMillis") return "unix_ms";
  return pattern == "unixTimeInSeconds" ? "unix" : translate_date_pattern(pattern, DateLetters::kSimple);
}

Steps import_convert_timestamp(const Settings& options, const Record& record) {
  Strings formats = options.texts("inputFormats");
  options.in_key("inputFormats", [&] { std::ranges::transform(formats, formats.begin(), time_format_of); });
  if (formats.empty()) formats = {"iso8601", "EEE MMM d HH:mm:ss z yyyy", "EEE, dd MMM yyyy HH:mm:ss z"};
  options.only("inputLocale", "", "Rollway reads only English names");
  options.only("outputLocale", "", "Rollway writes only English names");
  const std::string target = record.field(options.text("field", "timestamp"));
  const std::string zone = translate_zone(options.text("outputTimezone", "UTC"));
  std::string output = zone == "UTC" ? "iso8601" : "yyyy-MM-dd'T'HH:mm:ss.SSS'Z'";
  if (options.has("outputFormat")) output = options.translated("outputFormat", time_format_of);
  return component("parse_time", {{"field", target},
                                  {"format", one_or_list(formats)},
                                  {"zone", translate_zone(options.text("inputTimezone", "UTC"))},
                                  {"target", target},
                                  {"output_format", output},
                                  {"output_zone", zone},
                                  {"on_error", "drop"}});
}

Steps import_remove_fields(const Settings& options, const Record& record) {
  NamePatterns removed(options.has("blacklist") ? options.texts("blacklist") : Strings{"*"});
  const NamePatterns kept(options.texts("whitelist"));
  Steps steps;
  if (removed.match(kAttachment) && !kept.match(kAttachment))
    steps += remove_fields({record.field(kAttachment)});
  std::erase_if(removed.names, [&kept](const auto& name) { return name == kAttachment || kept.match(name); });
  for (std::string& regex : removed.regexes) {
    if (!kept.empty()) regex = fmt::format("^(?!{}){}", kept.as_regex(), regex.substr(1));
    if (matches(regex, kHiddenBody)) regex.insert(1, "(?!@metadata)");
  }
  return {steps, remove_headers(removed.names, removed.regexes)};
}

// toByteArray and toString. Rollway has one type for both, so they matter only for a parsed document.
Steps import_conversion(const Settings& options, Record& record) {
  const std::string target = record.field(options.require("field"));
  options.only("charset", "UTF-8", "Rollway's text is always UTF-8");
  if (target == kHiddenBody && std::exchange(record.is_body_document, false))
    return assignment("copy", kDocument, target);
  return only_if(options.flag("trim", false), component("trim", {{"fields", target}}));
}

Json import_comparison(const Settings& options, const Record& record, bool is_equality) {
  std::vector<Json> tests;
  for (const Setting& entry : options.take_below("")) {
    const Strings values = options.texts(entry.key);
    if (contains(entry.value.dump(), "@{") || (is_equality && values.size() > 1))
      throw options.failure(entry.key, "Rollway compares a field with constants, one at a time");
    if (values.empty() && !is_equality) throw options.failure(entry.key, "an empty list never matches");
    const std::string field = record.field(entry.key);
    tests.push_back(values.empty() ? missing(field) : test(field, "equals", one_or_list(values)));
  }
  if (tests.empty()) throw options.failure("", "it names no field");
  return all_of(tests);
}

std::string name_of_command(const Settings& command) {
  const Strings keys = command.child_keys();
  if (keys.size() != 1) throw command.failure("", "expected one name with options, as in { readLine {} }");
  return keys[0];
}

// The condition under which all the commands succeed. `before` gets the steps that must run to find that out.
Json import_conditions(const std::vector<Settings>& commands, Record& record, Steps& before) {
  std::vector<Json> tests;
  for (const Settings& command : commands) {
    const std::string name = name_of_command(command);
    const Settings options = command.below(name);
    if (name == "equals" || name == "contains") {
      tests.push_back(import_comparison(options, record, name == "equals"));
    } else if (name == "not") {
      tests.push_back(negated(import_conditions({options}, record, before)));
    } else if (name == "grok") {
      // Without "inplace", it extracts into a copy of the record, which only the conditions see.
      const Steps steps = import_grok(options, record, options.text("extract", "") == "inplace");
      if (steps.size() != 1) throw options.failure("expressions", "in a condition, grok may read one field");
      const std::string unmatched = fmt::format("@metadata.unmatched{}", ++record.grok_conditions);
      before += branch(all_of(tests), with_options(steps[0], {{"error_field", unmatched}}));
      tests.push_back(all_of({exists(steps[0]["field"].text()), missing(unmatched)}));
    } else {
      throw options.failure("", "only the conditions equals, contains, grok and not are imported");
    }
    command.report_unread();
  }
  return all_of(tests);
}

Steps import_commands(const std::vector<Settings>& commands, Record& record);

Steps import_if(const Settings& options, Record& record) {
  Steps before;
  const Json condition = import_conditions(options.items("conditions"), record, before);
  const Steps then = import_commands(options.items("then"), record);
  return {before, branch(condition, then, import_commands(options.items("else"), record))};
}

Steps import_command(const std::string& name, const Settings& options, Record& record) {
  if (name == "readLine") return {read_body(options, record), assignment("rename", "@body", "message")};
  if (name == "readCSV") return import_read_csv(options, record);
  if (name == "readJson") return import_read_json(record);
  if (name == "extractJsonPaths") return import_extract_json_paths(options, record);
  if (name == "split") return import_split(options, record);
  if (name == "splitKeyValue") return import_split_key_value(options, record);
  if (name == "setValues" || name == "addValues") return import_set_values(options, record);
  if (name == "findReplace") return import_find_replace(options, record);
  if (name == "convertTimestamp") return import_convert_timestamp(options, record);
  if (name == "removeFields") return import_remove_fields(options, record);
  if (name == "toByteArray" || name == "toString") return import_conversion(options, record);
  if (name == "if") return import_if(options, record);
  if (name == "dropRecord") return component("drop");
  if (name == "equals" || name == "contains")
    return drop_if(negated(import_comparison(options, record, name == "equals")));
  if (name == "not") throw Error("this is imported only among the conditions of an if");
  if (name == "grok") {
    Steps steps = import_grok(options, record, true);
    for (Json& step : steps) step.set("on_error", "drop");
    return steps;
  }
  if (!is_among(name, {"logTrace", "logDebug", "logInfo", "logWarn", "logError"}))
    throw Error("Rollway has no equivalent");
  options.note({""}, "Rollway does not log events; rollwayctl test --explain shows each step");
  return {};
}

Steps import_commands(const std::vector<Settings>& commands, Record& record) {
  Steps steps;
  for (const Settings& command : commands) {
    command.try_import("command", [&] {
      const std::string name = name_of_command(command);
      const Settings options = command.below(name);
      options.in_key("", [&] { steps += validated(import_command(name, options, record), command.line()); });
    });
  }
  return steps;
}

// `path`, or if there is no such file, the one of that name beside the Flume configuration.
std::string locate(const std::string& path, const Report& report) {
  const std::string beside = path_in(folder_of(report.file()), name_in(path));
  return !file_exists(path) && file_exists(beside) ? beside : path;
}

}  // namespace

Steps import_morphline_commands(const std::vector<Settings>& commands) {
  Record record;
  Steps steps = import_commands(commands, record);
  if (!record.is_body_consumed && (mentions(steps, R"("message")") || mentions(steps, "%{message}")))
    return with_body_hidden(rewritten(steps, "@body", kHiddenBody));
  const std::string text = list_of(steps).dump();
  if (record.has_document) steps += remove_fields({kDocument});
  if (!contains(text, kHiddenBody)) return steps;
  // If only the last step names the new body, it can write the real one directly.
  if (text.find(kHiddenBody) != text.rfind(kHiddenBody) || !mentions(steps.back(), kHiddenBody))
    return {steps, assignment("rename", kHiddenBody, "@body")};
  steps.back() = rewritten(steps.back(), kHiddenBody, "@body")[0];
  return steps;
}

Steps import_morphline(const Settings& interceptor) {
  Json variables;
  for (const Setting& entry : interceptor.take_below("morphlineVariable"))
    variables.set(entry.key, entry.value);
  const std::string id = interceptor.text("morphlineId", "");
  const std::string path = locate(interceptor.require("morphlineFile"), interceptor.report());
  const Report report = interceptor.report().about(path);
  Json document;
  try {
    document = read_hocon(read_configuration(path), variables);
  } catch (const LineError& error) {
    report.error(error.line, error.what());
    throw interceptor.failure("morphlineFile", "the file cannot be read as HOCON");
  } catch (const Error& error) {
    throw interceptor.failure("morphlineFile", error.what());
  }
  for (const Settings& morphline : Settings::of_object(report, document).items("morphlines")) {
    if (morphline.text("id", "") != id && !id.empty()) continue;
    morphline.ignore({"importCommands"});
    Steps steps = import_morphline_commands(morphline.items("commands"));
    morphline.report_unread();
    return steps;
  }
  throw interceptor.failure("morphlineId", path + " has no such morphline");
}

}  // namespace rollway::importers::flume
