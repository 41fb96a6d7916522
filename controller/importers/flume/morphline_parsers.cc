// The morphline commands that read a text into fields.

#include <algorithm>

#include "controller/importers/common/grok.h"
#include "controller/importers/common/regex.h"
#include "controller/importers/flume/morphline.h"
#include "controller/importers/flume/translators.h"
#include "shared/base/text.h"

namespace rollway::importers::flume {
namespace {

constexpr const char* kScratch = "@metadata.text";
constexpr const char* kUnused = "@metadata.unused";

// A column that is empty makes no field, unless the command asks for it.
void remove_empty(const std::vector<std::string>& fields, Steps& steps) {
  for (const std::string& name : fields) {
    if (name == kUnused) continue;
    append(steps,
           branch(test(name, "equals", ""), {component("remove_fields", {{"fields", std::vector{name}}})}));
  }
}

}  // namespace

std::vector<std::string> Morphline::columns(const std::vector<std::string>& names) const {
  std::vector<std::string> fields;
  fields.reserve(names.size());
  for (const std::string& name : names) fields.push_back(name.empty() ? kUnused : field(name));
  return fields;
}

// Drops the events whose line a reader would skip.
Steps Morphline::read_body(const Settings& options) {
  if (is_body_consumed_) throw Error("the body has been read already");
  if (!encoding_of(options.text("charset", "")).is_null()) {
    options.error_at("charset", R"(Rollway reads UTF-8; convert the text with the source's "encoding")");
  }
  options.only("ignoreFirstLine", "false",
               "in an interceptor every event is a first line; it is imported as false");
  is_body_consumed_ = true;
  std::vector<Json> skipped{test("@body", "equals", "")};
  const std::string comment = options.text("commentPrefix", "");
  if (!comment.empty()) skipped.push_back(test("@body", "starts_with", comment));
  return branch(any_of(skipped), {component("drop")});
}

Steps Morphline::read_line(const Settings& options) {
  Steps steps = read_body(options);
  steps.push_back(assignment("rename", "@body", "message"));
  return steps;
}

Steps Morphline::read_csv(const Settings& options) {
  Steps steps = read_body(options);
  const std::vector<std::string> fields = columns(options.texts("columns"));
  steps.push_back(component("csv", {{"fields", fields},
                                    {"separator", options.text("separator")},
                                    {"quote", options.text("quoteChar", "")},
                                    {"trim", options.flag("trim", true)},
                                    {"strict", false},
                                    {"keep_original", false},
                                    {"on_error", "drop"}}));
  options.note_at("columns", "values beyond the last of these make no fields");
  if (!options.flag("addEmptyStrings", true)) remove_empty(fields, steps);
  return steps;
}

Steps Morphline::read_json() {
  is_body_consumed_ = has_document_ = is_body_document_ = true;
  return {component("parse_json", {{"target", kDocument}, {"keep_original", false}, {"on_error", "drop"}})};
}

Steps Morphline::extract_json_paths(const Settings& options) {
  // It concerns only paths into lists.
  options.take("flatten");
  Steps steps;
  for (const Setting& entry : options.take_below("paths")) {
    std::string source = kDocument;
    for (const std::string& key : words_of(entry.value.text(), "/")) source += "." + header(trim(key));
    if (source.find("[]") != std::string::npos) {
      options.error_at("paths." + entry.key, "Rollway cannot step into a list; this path is left out");
      continue;
    }
    if (steps.empty() || steps.back()["fields"].has(source)) steps.push_back(component("copy"));
    steps.back().at("fields").set(source, field(entry.key));
  }

  return steps;
}

// A step for each field that it looks at.
Steps Morphline::grok(const Settings& options, bool may_extract) {
  const bool extracts = options.text("extract", "true") != "false" && may_extract;
  GrokTranslator library(Dialect::kJava,
                         [&](const std::string& name) { return extracts ? field(name) : kUnused; });
  for (const std::string& path : options.texts("dictionaryFiles")) {
    try {
      library.define_from(path);
    } catch (const Error& error) {
      options.error_at("dictionaryFiles",
                       fmt::format("{}; only Rollway's built-in patterns are known", error.what()));
    }
  }
  options.note({"dictionaryResources"}, "Rollway's built-in patterns stand in for these");
  library.define_each(options.text("dictionaryString", ""));
  // Its choices differ only for a field with several values.
  options.take("numRequiredMatches");
  const bool is_whole = !options.flag("findSubstrings", false);
  const bool keeps_empty = options.flag("addEmptyStrings", false);
  Steps steps;
  for (const Setting& entry : options.take_below("expressions")) {
    const std::string pattern = options.translated(
        "expressions." + entry.key, [&library](const std::string& text) { return library.translate(text); });
    steps.push_back(component("grok", {{"field", field(entry.key)},
                                       {"pattern", is_whole ? anchored(pattern) : pattern},
                                       {"patterns", library.used()},
                                       {"keep_empty", keeps_empty}}));
  }
  if (steps.empty()) throw Error("it has no expressions");
  return steps;
}

Steps Morphline::split(const Settings& options) {
  std::string input = field(options.require("inputField"));
  std::string separator = options.require("separator");
  const bool trims = options.flag("trim", true);
  const bool keeps_empty = options.flag("addEmptyStrings", false);
  Steps steps;
  if (options.flag("isRegex", false)) {
    const std::string regex = options.translated(
        "separator", [](const std::string& pattern) { return translate_regex(pattern, Dialect::kJava); });
    separator = "\x1f";
    steps = {
        assignment("copy", input, kScratch),
        component("search_replace", {{"field", kScratch}, {"regex", regex}, {"replacement", separator}})};
    input = kScratch;
  }
  if (const Json output = options.text("outputField"); !output.is_null()) {
    const std::string list = field(output.text());
    steps.push_back(assignment("copy", input, list));
    if (!keeps_empty) {
      const std::string gap = literal_regex(separator);
      const std::string empty_item = fmt::format(R"((?<=^|{0}){1}(?:{0}|\z))", gap, trims ? R"(\s*?)" : "");
      for (const std::string& regex : {empty_item, gap + R"(\z)"})
        steps.push_back(component("search_replace", {{"field", list}, {"regex", regex}}));
    }
    steps.push_back(component("split", {{"fields", list}, {"separator", separator}}));
    if (trims) steps.push_back(component("trim", {{"fields", list}}));
    return steps;
  }
  const std::vector<std::string> fields = columns(options.texts("outputFields"));
  steps.push_back(component("csv", {{"field", input},
                                    {"fields", fields},
                                    {"separator", separator},
                                    {"quote", ""},
                                    {"trim", trims},
                                    {"strict", false}}));
  if (!keeps_empty) remove_empty(fields, steps);
  return steps;
}

// Each item of the input is one pair.
Steps Morphline::split_key_value(const Settings& options) {
  options.only("isRegex", "false", "Rollway parts a key from its value at fixed text");
  options.only("trim", "true", "Rollway always trims keys and values");
  const std::string separator = options.text("separator", "=");
  Steps steps{assignment("copy", field(options.require("inputField")), kScratch)};
  if (!options.flag("addEmptyStrings", false)) {
    const std::string without_value = fmt::format(R"(^(?>.*?{})\s*$)", literal_regex(separator));
    steps.push_back(component("search_replace", {{"field", kScratch}, {"regex", without_value}}));
  }
  steps.push_back(component("join", {{"fields", kScratch}, {"separator", "\n"}}));
  steps.push_back(component("key_value", {{"field", kScratch},
                                          {"pair_separators", "\n"},
                                          {"value_separator", separator},
                                          {"prefix", options.text("outputFieldPrefix")},
                                          {"keep_original", false}}));
  return steps;
}

}  // namespace rollway::importers::flume
