#include <algorithm>

#include "controller/importers/filebeat/translators.h"
#include "shared/base/text.h"
#include "shared/base/units.h"
#include "shared/json/record.h"

namespace rollway::importers::filebeat {
namespace {

Json import_multiline(const Settings& multiline) {
  if (multiline.text("type", "pattern") != "pattern")
    throw multiline.failure("type", R"(only the type "pattern" is imported)");
  multiline.only("skip_newline", "false", "Rollway keeps the newlines between the lines of a record");
  const std::optional<int64_t> max_lines = multiline.integer("max_lines");
  if (max_lines) multiline.note_at("max_lines", "further lines are not discarded; they start another event");
  return Json::object({{"pattern", multiline.require("pattern")},
                       {"negate", multiline.flag("negate", false)},
                       {"match", multiline.require("match")},
                       {"flush_pattern", multiline.text("flush_pattern")},
                       {"max_lines", to_json(max_lines)},
                       {"timeout", duration_at(multiline, "timeout")}});
}

Json import_container(const Settings& container) {
  container.note({"format"}, "Rollway detects Docker's format and CRI's by itself");
  const Json stream = container.text("stream");
  return component("container",
                   {{"stream", stream}, {"stream_field", "stream"}, {"time_field", "@timestamp"}});
}

bool filters_lines(const Settings& input) {
  return !input.texts("include_lines").empty() || !input.texts("exclude_lines").empty();
}

void import_parsers(const Settings& input, ImportedInput& imported) {
  const std::vector<Settings> parsers = input.items("parsers");
  for (const Settings& parser : parsers) {
    parser.try_import("parser", [&] {
      const std::string name = parser.has("") ? parser.child_keys()[0] : "";
      const Settings options = parser.below(name);
      const bool is_late = !imported.steps.empty() || imported.options.has("multiline");
      if (name == "container" && !is_late) {
        imported.options.set("deserializer", import_container(options));
      } else if (name == "multiline" && !is_late) {
        imported.options.set("multiline", import_multiline(options));
      } else if (name == "ndjson") {
        options.ignore({"keys_under_root"});
        const std::string target = options.text("target", "");
        add_json_reader(options, target, filters_lines(input) || &parser != &parsers.back(), imported);
      } else if (name == "include_message") {
        imported.steps += drop_if(negated(test(imported.line_field, "regex", options.texts("patterns"))));
      } else {
        throw options.failure("", "Rollway runs container, multiline and ndjson, in that order");
      }
    });
  }
  input.unsupported({"multiline", "json"}, "filestream ignores this; move it into parsers, and import again");
}

// The log and container inputs have their parsers as options.
void import_options_as_parsers(const Settings& input, ImportedInput& imported) {
  if (imported.type == "container") imported.options.set("deserializer", import_container(input));
  if (const Settings json = input.below("json"); json.has("")) {
    add_json_reader(json, json.flag("keys_under_root", false) ? "" : "json", filters_lines(input), imported);
    input.unsupported({"multiline"}, "Rollway joins lines before it parses JSON, so it cannot join by a key");
  } else if (const Settings multiline = input.below("multiline"); multiline.has("")) {
    multiline.try_import("section", [&] { imported.options.set("multiline", import_multiline(multiline)); });
  }
}

Json import_encoding(const Settings& input) {
  const std::string name = lower(input.text("encoding", "plain"));
  if (name == "plain" || name == "nop") return {};
  if (name.starts_with("utf-16") && name.ends_with("-bom")) return "UTF-16";
  return encoding_of(name.starts_with("windows") && name[7] != '-' ? "windows-" + name.substr(7) : name);
}

}  // namespace

Json duration_at(const Settings& settings, std::string_view key) {
  const std::string text = settings.text(key, "0");
  if (text.starts_with("${")) return text;
  int64_t millis = 0;
  for (size_t start = 0; start < text.size();) {
    const size_t unit = text.find_first_not_of("0123456789.", start);
    const size_t end = std::min(text.find_first_of("0123456789", unit), text.size());
    const std::string part = text.substr(start, end - start) + (unit == std::string::npos ? "s" : "");
    millis += settings.in_key(key, [&] { return parse_duration(part).count(); });
    start = std::max(end, start + 1);
  }
  return only_if(millis > 0, duration_of(millis));
}

ImportedInput import_input(const Settings& input) {
  const std::string type = input.text("type", input.text("input_type", "log"));
  if (!is_among(type, {"log", "filestream", "container"}))
    throw input.failure("type", "the inputs log, filestream and container are imported, not " + quote(type));
  const bool is_stream = type == "filestream";
  const Strings excluded = input.texts(is_stream ? "prospector.scanner.exclude_files" : "exclude_files");
  const std::optional<int64_t> max_bytes = input.integer(is_stream ? "message_max_bytes" : "max_bytes");
  const bool at_end = is_stream ? !input.text("ignore_inactive").is_null() : input.flag("tail_files", false);
  ImportedInput imported{type, component("tail", {{"paths", input.texts("paths")},
                                                  {"exclude_path_regex", if_any(excluded)},
                                                  {"start", at_end ? "end" : "beginning"},
                                                  {"ignore_older", duration_at(input, "ignore_older")},
                                                  {"encoding", import_encoding(input)},
                                                  {"max_record", size_of(max_bytes)}})};
  is_stream ? import_parsers(input, imported) : import_options_as_parsers(input, imported);
  imported.steps = {drop_if(test("@body", "equals", "")), imported.steps};
  if (const Strings included = input.texts("include_lines"); !included.empty())
    imported.steps += drop_if(negated(test(imported.line_field, "regex", one_or_list(included))));
  if (const Strings dropped = input.texts("exclude_lines"); !dropped.empty())
    imported.steps += drop_if(test(imported.line_field, "regex", one_or_list(dropped)));
  if (imported.line_field != "@body") imported.steps += remove_fields({imported.line_field});

  input.note(
      {"close_inactive", "close_renamed", "close_removed", "close_eof", "close_timeout", "close",
       "clean_removed", "clean_inactive", "file_identity", "prospector.scanner.fingerprint", "take_over"},
      "Rollway reads every file to its end, and identifies each by its content");
  input.note({"symlinks", "prospector.scanner.symlinks"}, "Rollway always follows symbolic links");
  input.note({"codec"}, "an input has no such option, so Filebeat ignores it too");
  input.tuning({"scan_frequency", "scan", "prospector.scanner.check_interval", "backoff", "max_backoff",
                "backoff_factor", "harvester_buffer_size", "harvester_limit", "buffer_size", "recursive_glob",
                "prospector.scanner.recursive_glob", "allow_deprecated_use", "keep_null"});
  input.unsupported({"pipeline", "index"}, "this is for Elasticsearch; set it in @metadata with add_fields");
  return imported;
}

}  // namespace rollway::importers::filebeat
