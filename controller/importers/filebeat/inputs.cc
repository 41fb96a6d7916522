#include "controller/importers/filebeat/translators.h"
#include "shared/base/text.h"

namespace rollway::importers::filebeat {
namespace {

Json import_multiline(const Settings& multiline) {
  if (multiline.text("type", "pattern") != "pattern") {
    throw multiline.failure("type", "Rollway joins lines only by the type pattern");
  }
  multiline.only("skip_newline", "false", "Rollway keeps the newlines between the lines of a record");
  const std::optional<int64_t> max_lines = multiline.integer("max_lines");
  if (max_lines)
    multiline.note_at("max_lines", "further lines go on in another event, and are not discarded");
  return Json::object({{"pattern", multiline.require("pattern")},
                       {"negate", multiline.flag("negate", false)},
                       {"match", multiline.require("match")},
                       {"flush_pattern", multiline.text("flush_pattern")},
                       {"max_lines", max_lines ? Json(*max_lines) : Json()},
                       {"timeout", duration_at(multiline, "timeout")}});
}

Json import_container(const Settings& container) {
  container.note({"format"}, "Rollway tells Docker's format from CRI by itself");
  return component(
      "container",
      {{"stream", container.text("stream")}, {"stream_field", "stream"}, {"time_field", "@timestamp"}});
}

bool chooses_lines(const Settings& input) {
  return !input.texts("include_lines").empty() || !input.texts("exclude_lines").empty();
}

// `text_field` is the field that holds the line, which JSON may change.
void add_json(const Settings& json, const std::string& target, bool keeps_line, ImportedInput& imported,
              std::string& text_field) {
  append(imported.steps, import_json_reader(json, target, text_field, keeps_line));
  if (keeps_line) text_field = kLine;
}

void import_parsers(const Settings& input, ImportedInput& imported, std::string& text_field) {
  Json& options = imported.options;
  const std::vector<Settings> parsers = input.items("parsers");
  for (const Settings& parser : parsers) {
    parser.try_import("parser", [&] {
      const std::string name = parser.child_keys().empty() ? "" : parser.child_keys()[0];
      const Settings own = parser.below(name);
      const bool is_late = !imported.steps.empty() || options.has("multiline");
      if (name == "container" && !is_late) {
        options.set("deserializer", import_container(own));
      } else if (name == "multiline" && !is_late) {
        options.set("multiline", import_multiline(own));
      } else if (name == "ndjson") {
        own.take("keys_under_root");
        add_json(own, own.text("target", ""), chooses_lines(input) || &parser != &parsers.back(), imported,
                 text_field);
      } else if (name == "include_message") {
        imported.steps.push_back(
            component("drop", {{"when", negated(test(text_field, "regex", own.texts("patterns")))}}));
      } else {
        throw own.failure("", "Rollway runs container, multiline and ndjson, in that order");
      }
    });
  }
}

// The log and container inputs have their parsers as options.
void import_options_as_parsers(const Settings& input, ImportedInput& imported, std::string& text_field) {
  if (imported.type == "container") imported.options.set("deserializer", import_container(input));
  if (const Settings json = input.below("json"); json.has("")) {
    add_json(json, json.flag("keys_under_root", false) ? "" : "json", chooses_lines(input), imported,
             text_field);
    input.unsupported({"multiline"},
                      "Rollway joins lines before it reads JSON, so it cannot join them by a JSON key");
  } else if (const Settings multiline = input.below("multiline"); multiline.has("")) {
    multiline.try_import("joining of lines",
                         [&] { imported.options.set("multiline", import_multiline(multiline)); });
  }
}

Json import_encoding(const Settings& input) {
  const std::string name = lower(input.text("encoding", "plain"));
  if (name == "plain" || name == "nop") return {};
  if (name.starts_with("utf-16") && name.ends_with("-bom")) return "UTF-16";
  return encoding_of(name.starts_with("windows") && name[7] != '-' ? "windows-" + name.substr(7) : name);
}

}  // namespace

ImportedInput import_input(const Settings& input) {
  const std::string type = input.text("type", input.text("input_type", "log"));
  if (!is_among(type, {"log", "filestream", "container"})) {
    throw input.failure(
        "type", fmt::format("the inputs log, filestream and container are imported, not {}", quote(type)));
  }
  const bool is_stream = type == "filestream";
  const std::vector<std::string> excluded =
      input.texts(is_stream ? "prospector.scanner.exclude_files" : "exclude_files");
  const std::optional<int64_t> longest = input.integer(is_stream ? "message_max_bytes" : "max_bytes");
  const bool starts_at_end =
      is_stream ? !input.text("ignore_inactive").is_null() : input.flag("tail_files", false);
  ImportedInput imported{
      type, component("tail", {{"paths", input.texts("paths")},
                               {"exclude_path_regex", excluded.empty() ? Json() : Json(excluded)},
                               {"start", starts_at_end ? "end" : "beginning"},
                               {"ignore_older", duration_at(input, "ignore_older")},
                               {"encoding", import_encoding(input)},
                               {"max_record", size_of(longest)}})};
  std::string text_field = "@body";
  if (is_stream) {
    import_parsers(input, imported, text_field);
    input.unsupported({"multiline", "json"},
                      "filestream ignores this; move it into parsers, and import again");
  } else {
    import_options_as_parsers(input, imported, text_field);
  }
  imported.steps.insert(imported.steps.begin(), component("drop", {{"when", test("@body", "equals", "")}}));
  for (const bool excludes : {false, true}) {
    const Json regexes = one_or_list(input.texts(excludes ? "exclude_lines" : "include_lines"));
    if (regexes.is_null()) continue;
    const Json matches = test(text_field, "regex", regexes);
    imported.steps.push_back(component("drop", {{"when", excludes ? matches : negated(matches)}}));
  }
  if (text_field == kLine) imported.steps.push_back(remove_fields({kLine}));

  input.note(
      {"close_inactive", "close_renamed", "close_removed", "close_eof", "close_timeout", "close",
       "clean_removed", "clean_inactive", "file_identity", "prospector.scanner.fingerprint", "take_over"},
      "Rollway finishes every file, and knows each by its content");
  input.note({"symlinks", "prospector.scanner.symlinks"}, "Rollway always follows symbolic links");
  input.note({"codec"}, "an input has no such option, so Filebeat ignores it too");
  input.tuning({"scan_frequency", "scan", "prospector.scanner.check_interval", "backoff", "max_backoff",
                "backoff_factor", "harvester_buffer_size", "harvester_limit", "buffer_size", "recursive_glob",
                "prospector.scanner.recursive_glob", "allow_deprecated_use", "keep_null"});
  input.unsupported({"pipeline", "index"},
                    "this is for Elasticsearch; set the field in @metadata with a static interceptor");
  return imported;
}

}  // namespace rollway::importers::filebeat
