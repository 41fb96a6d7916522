// The two ways in which Filebeat reads JSON: in an input, and in the processor decode_json_fields.

#include "controller/importers/filebeat/translators.h"
#include "shared/interceptors/common/field_ref.h"

namespace rollway::importers::filebeat {
namespace {

constexpr const char* kLine = "@metadata.line";
// The only times that Filebeat takes from a document.
constexpr const char* kTimeWithOffset = R"(^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d([.,]\d+)?(Z|[+-]\d\d:?\d\d)\z)";

std::string in_document(std::string_view key) {
  return fmt::format("{}.{}", kDocument, interceptors::escape_key(key));
}

Steps error_steps(const Settings& options, const char* message) {
  if (!options.flag("add_error_key", false)) return {};
  return set_constants(Json::object({{"error.message", message}, {"error.type", "json"}}));
}

// Puts the document's keys among the event's own.
Steps merge_document(const Settings& options) {
  const std::string time = in_document("@timestamp");
  const Json unnest = component("unnest", {{"field", kDocument}});
  if (!options.flag("overwrite_keys", false))
    return {remove_fields({time, in_document("@metadata")}), preserving(unnest)};
  // A time that has been parsed is removed, so one that is still there is malformed.
  const Json parse = component("parse_time", {{"field", time}, {"keep_original", false}});
  return {branch(test(time, "regex", kTimeWithOffset), ignoring_errors(parse)),
          branch(exists(time), error_steps(options, "@timestamp not overwritten")), remove_fields({time}),
          unnest};
}

}  // namespace

void add_json_reader(const Settings& json, const std::string& target, bool keeps_line, ImportedInput& input) {
  json.only("expand_keys", "false", "Rollway leaves a key with dots as one key");
  json.note({"ignore_decoding_error"}, "Rollway counts lines that are not JSON, and logs nothing");
  const Json key = json.text("message_key");
  Steps decoded = remove_fields({"message"});
  Steps undecoded = remove_fields({kDocument});
  if (keeps_line) {
    if (key.is_null()) json.error_at("", "to filter JSON lines, Filebeat needs message_key; add it");
    const std::string text = in_document(key.is_null() ? "message" : key.text());
    decoded +=
        branch(has_type(text, {"text"}), assignment("copy", text, kLine), assignment("static", kLine, ""));
    if (input.line_field != kLine) undecoded += assignment("copy", input.line_field, kLine);
  }
  const Json id = json.text("document_id");
  json.ignore({"overwrite_keys"});
  decoded += target.empty() ? merge_document(json) : transfer("rename", kDocument, target);
  // The id is moved last, because a document may bring @metadata of its own.
  if (!id.is_null()) decoded += assignment("rename", prefix_of(target) + id.text(), "@metadata._id");
  undecoded += error_steps(json, "Error decoding JSON");
  input.steps += {parse_document(input.line_field, kIgnoredError),
                  branch(has_type(kDocument, {"object"}), decoded, undecoded)};
  if (keeps_line) input.line_field = kLine;
}

Steps import_decode_json(const Settings& options) {
  options.only("max_depth", "1", "Rollway does not parse JSON that is quoted within JSON; add a parse_json");
  options.only("expand_keys", "false", "Rollway leaves a key with dots as one key");
  options.ignore({"process_array", "overwrite_keys"});
  const Json target = options.text("target");
  const char* error_field = options.flag("add_error_key", false) ? "error.message" : kIgnoredError;
  Steps steps;
  for (const std::string& field : options.texts("fields")) {
    const Json parse = parse_document(field, error_field);
    if (target.is_null() || target.text() == field) {
      steps += with_options(parse, {{"target", field}, {"keep_original", false}});
    } else if (target.text().empty()) {
      const Json is_object = has_type(kDocument, {"object"});
      steps += {parse, branch(is_object, merge_document(options), remove_fields({kDocument}))};
    } else {
      steps += {parse, transfer("rename", kDocument, target.text())};
    }
  }
  return steps;
}

}  // namespace rollway::importers::filebeat
