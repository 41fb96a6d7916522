// A morphline's file, its flow of control, and the commands that edit fields.

#include "controller/importers/flume/morphline.h"

#include <algorithm>

#include "controller/importers/common/config_text.h"
#include "controller/importers/common/dates.h"
#include "controller/importers/common/regex.h"
#include "controller/importers/common/topology_builder.h"
#include "controller/importers/flume/hocon.h"
#include "controller/importers/flume/translators.h"
#include "shared/base/file.h"
#include "shared/base/text.h"
#include "shared/text/regex.h"

namespace rollway::importers::flume {
namespace {

constexpr const char* kAttachment = "_attachment_body";

std::string name_of_command(const Settings& command) {
  const std::vector<std::string> child_keys = command.child_keys();
  if (child_keys.size() != 1)
    throw command.failure("", "a command is one name with its options, as in { readLine {} }");
  return child_keys[0];
}

std::string time_format_of(const std::string& pattern) {
  if (pattern == "unixTimeInMillis") return "unix_ms";
  return pattern == "unixTimeInSeconds" ? "unix" : translate_date_pattern(pattern, DateLetters::kSimple);
}

// removeFields names fields by "literal:", "glob:" and "regex:" patterns.
struct NamePatterns {
  explicit NamePatterns(const std::vector<std::string>& patterns) {
    for (const std::string& pattern : patterns) {
      const std::string text = pattern.substr(pattern.find(':') + 1);
      if (pattern.starts_with("literal:")) {
        names.push_back(text);
      } else if (pattern.starts_with("regex:")) {
        regexes.push_back(anchored(translate_regex_part(text, Dialect::kJava)));
      } else if (pattern.starts_with("glob:") || pattern == "*") {
        regexes.push_back(anchored(replace_all(replace_all(literal_regex(text), "\\*", ".*"), "\\?", ".")));
      } else {
        throw Error("{} needs literal:, glob: or regex: before it", quote(pattern));
      }
    }
  }

  // All as one regex.
  std::string any() const {
    std::vector<std::string> all = regexes;
    for (const std::string& name : names) all.push_back(anchored(literal_regex(name)));
    return all.empty() ? "(*FAIL)" : join(all, "|");
  }

  bool cover(std::string_view name) const {
    return text::Regex(any()).search(name) == text::Regex::Result::kMatch;
  }

  std::vector<std::string> names;
  std::vector<std::string> regexes;
};

// Beside the Flume configuration, if it is not where Flume would look.
std::string locate(const std::string& path, const Report& report) {
  const std::string beside = parent_folder(report.file()) + "/" + path.substr(path.rfind('/') + 1);
  return !file_exists(path) && file_exists(beside) ? beside : path;
}

}  // namespace

std::string Morphline::field(const std::string& name) const {
  if (name != kAttachment) return header(name);
  return is_body_consumed_ ? kHiddenBody : "@body";
}

Steps Morphline::translate(const std::vector<Settings>& commands) {
  Steps steps = chain(commands);
  const std::string text = list_of(steps).dump();
  if (!is_body_consumed_ &&
      (text.find(R"("message")") != std::string::npos || text.find("%{message}") != std::string::npos)) {
    return with_body_hidden(Json::parse(replace_all(text, "@body", kHiddenBody)).items());
  }
  if (has_document_)
    steps.push_back(component("remove_fields", {{"fields", std::vector<std::string>{kDocument}}}));
  const size_t first = text.find(kHiddenBody);
  if (first == std::string::npos) return steps;
  if (first == text.rfind(kHiddenBody) && steps.back().dump().find(kHiddenBody) != std::string::npos) {
    steps.back() = Json::parse(replace_all(steps.back().dump(), kHiddenBody, "@body"));
  } else {
    steps.push_back(assignment("rename", kHiddenBody, "@body"));
  }
  return steps;
}

Steps Morphline::chain(const std::vector<Settings>& commands) {
  Steps steps;
  for (const Settings& item : commands) {
    item.try_import("command", [&] {
      const std::string name = name_of_command(item);
      const Settings options = item.below(name);
      options.in_key("", [&] { append(steps, validated(command(name, options), item.line())); });
    });
  }
  return steps;
}

Steps Morphline::command(const std::string& name, const Settings& options) {
  if (name == "readLine") return read_line(options);
  if (name == "readCSV") return read_csv(options);
  if (name == "readJson") return read_json();
  if (name == "extractJsonPaths") return extract_json_paths(options);
  if (name == "split") return split(options);
  if (name == "splitKeyValue") return split_key_value(options);
  if (name == "setValues" || name == "addValues") return set_values(options);
  if (name == "findReplace") return find_replace(options);
  if (name == "convertTimestamp") return convert_timestamp(options);
  if (name == "removeFields") return import_remove_fields(options);
  if (name == "if") return choice(options);
  if (name == "dropRecord") return {component("drop")};
  if (name == "equals" || name == "contains")
    return branch(negated(comparison(options, name == "equals")), {component("drop")});
  if (name == "not") throw options.failure("", "this is imported only among the conditions of an if");
  if (name == "grok") {
    Steps steps = grok(options, true);
    for (Json& step : steps) step.set("on_error", "drop");
    return steps;
  }
  if (name == "toByteArray" || name == "toString") {
    const std::string target = field(options.require("field"));
    options.only("charset", "UTF-8", "Rollway's text is always UTF-8");
    if (target == kHiddenBody && std::exchange(is_body_document_, false))
      return {assignment("copy", kDocument, target)};
    return options.flag("trim", false) ? Steps{component("trim", {{"fields", target}})} : Steps();
  }
  if (is_among(name, {"logTrace", "logDebug", "logInfo", "logWarn", "logError"})) {
    options.note({""}, "Rollway does not log events; rollwayctl test --explain shows each step");
    return {};
  }
  throw options.failure("", "Rollway has nothing like this");
}

Json Morphline::comparison(const Settings& options, bool is_equality) {
  std::vector<Json> tests;
  for (const Setting& entry : options.take_below("")) {
    const std::vector<std::string> values = options.texts(entry.key);
    if (entry.value.dump().find("@{") != std::string::npos || (is_equality && values.size() > 1)) {
      throw options.failure(entry.key, "Rollway compares a field with constants, one at a time");
    }
    if (values.empty() && !is_equality) throw options.failure(entry.key, "this can never hold");
    tests.push_back(values.empty() ? test(field(entry.key), "exists", false)
                                   : test(field(entry.key), "equals", one_or_list(values)));
  }
  if (tests.empty()) throw options.failure("", "it names no field");
  return all_of(tests);
}

Json Morphline::condition(const std::vector<Settings>& commands, Steps& before) {
  std::vector<Json> tests;
  for (const Settings& item : commands) {
    const std::string name = name_of_command(item);
    const Settings options = item.below(name);
    if (name == "equals" || name == "contains") {
      tests.push_back(comparison(options, name == "equals"));
    } else if (name == "not") {
      tests.push_back(negated(condition({options}, before)));
    } else if (name == "grok") {
      // Otherwise it extracts into a copy of the record, which only the conditions see.
      Steps steps = grok(options, options.text("extract", "") == "inplace");
      if (steps.size() != 1)
        throw options.failure("expressions", "in a condition, grok may look at one field");
      const std::string mark = fmt::format("@metadata.unmatched{}", ++trials_);
      steps[0].set("error_field", mark);
      append(before, branch(all_of(tests), steps));
      if (steps[0].has("field")) tests.push_back(test(steps[0]["field"].text(), "exists", true));
      tests.push_back(test(mark, "exists", false));
    } else {
      throw options.failure("", "of conditions, equals, contains, grok and not are imported");
    }
    item.report_unread();
  }
  return all_of(tests);
}

Steps Morphline::choice(const Settings& options) {
  Steps steps;
  const Json when = condition(options.items("conditions"), steps);
  const Steps then = chain(options.items("then"));
  append(steps, branch(when, then, chain(options.items("else"))));
  return steps;
}

Steps Morphline::set_values(const Settings& options) {
  Steps steps;
  for (const Setting& entry : options.take_below("")) {
    const std::vector<std::string> values = options.texts(entry.key);
    const std::string target = field(entry.key);
    if (entry.key == kAttachment) is_body_document_ = false;
    if (values.size() > 1) throw options.failure(entry.key, "a Flume header holds one value");
    if (values.empty()) {
      steps.push_back(entry.key == kAttachment ? component("remove_fields", {{"fields", std::vector{target}}})
                                               : remove_headers({entry.key}, {}));
      continue;
    }
    std::string text;
    std::vector<std::string> sources;
    std::string_view rest = values[0];
    for (size_t start = rest.find("@{"); rest.find('}', start) != std::string_view::npos;
         start = rest.find("@{")) {
      const size_t end = rest.find('}', start);
      if (end == start + 2)
        throw options.failure(entry.key, "Rollway cannot put a whole record into a field");
      sources.push_back(field(std::string(rest.substr(start + 2, end - start - 2))));
      text += literal_template(rest.substr(0, start)) + "%{" + sources.back() + "}";
      rest.remove_prefix(end + 1);
    }
    if (sources.empty()) {
      steps.push_back(assignment("static", target, values[0]));
    } else if (rest.empty() && text == "%{" + sources[0] + "}") {
      steps.push_back(assignment("copy", sources[0], target));
    } else {
      steps.push_back(assignment("set", target, text + literal_template(rest)));
      steps.back().set("error_field", "@metadata.error");
    }
  }
  return steps;
}

Steps Morphline::find_replace(const Settings& options) {
  std::string regex = literal_regex(options.require("pattern"));
  std::string replacement = literal_replacement(options.require("replacement"));
  if (options.flag("isRegex", false)) {
    regex = options.translated("pattern", [](const std::string& pattern) {
      if (pattern.find("%{") != std::string::npos)
        throw Error("a replacement cannot use grok names; spell them out");
      return translate_regex(pattern, Dialect::kJava);
    });
    replacement = options.translated("replacement", [&regex](const std::string& text) {
      return translate_replacement(text, regex, Dialect::kJava);
    });
  }
  return {component("search_replace", {{"field", field(options.require("field"))},
                                       {"regex", regex},
                                       {"replacement", replacement},
                                       {"first_only", options.flag("replaceFirst", false)}})};
}

Steps Morphline::convert_timestamp(const Settings& options) {
  std::vector<std::string> formats = options.texts("inputFormats");
  options.in_key("inputFormats", [&] { std::ranges::transform(formats, formats.begin(), time_format_of); });
  if (formats.empty()) formats = {"iso8601", "EEE MMM d HH:mm:ss z yyyy", "EEE, dd MMM yyyy HH:mm:ss z"};
  options.only("inputLocale", "", "Rollway reads English names");
  options.only("outputLocale", "", "Rollway writes English names");
  const std::string target = field(options.text("field", "timestamp"));
  const std::string zone = translate_zone(options.text("outputTimezone", "UTC"));
  std::string output = zone == "UTC" ? "iso8601" : "yyyy-MM-dd'T'HH:mm:ss.SSS'Z'";
  if (options.has("outputFormat")) output = options.translated("outputFormat", time_format_of);
  return {component("parse_time", {{"field", target},
                                   {"format", one_or_list(formats)},
                                   {"zone", translate_zone(options.text("inputTimezone", "UTC"))},
                                   {"target", target},
                                   {"output_format", output},
                                   {"output_zone", zone},
                                   {"on_error", "drop"}})};
}

Steps Morphline::import_remove_fields(const Settings& options) {
  NamePatterns removed(options.has("blacklist") ? options.texts("blacklist") : std::vector<std::string>{"*"});
  const NamePatterns kept(options.texts("whitelist"));
  Steps steps;
  if (removed.cover(kAttachment) && !kept.cover(kAttachment)) {
    steps.push_back(component("remove_fields", {{"fields", std::vector{field(kAttachment)}}}));
  }
  std::erase_if(removed.names,
                [&kept](const std::string& name) { return name == kAttachment || kept.cover(name); });
  const bool has_exceptions = !kept.names.empty() || !kept.regexes.empty();
  for (std::string& regex : removed.regexes) {
    if (has_exceptions) regex = fmt::format("^(?!{}){}", kept.any(), regex.substr(1));
    if (text::Regex(regex).search(kHiddenBody) == text::Regex::Result::kMatch)
      regex.insert(1, "(?!@metadata)");
  }
  if (!removed.names.empty() || !removed.regexes.empty())
    steps.push_back(remove_headers(removed.names, removed.regexes));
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
  for (const Settings& morphline : Settings::of_object(report, document, "").items("morphlines")) {
    if (morphline.text("id", "") != id && !id.empty()) continue;
    morphline.take("importCommands");
    const Steps steps = Morphline().translate(morphline.items("commands"));
    morphline.report_unread();
    return steps;
  }
  throw interceptor.failure("morphlineId", fmt::format("{} has no such morphline", path));
}

}  // namespace rollway::importers::flume
