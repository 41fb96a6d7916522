// The two ways in which Filebeat reads JSON: in an input, and in the processor decode_json_fields.

#include "controller/importers/filebeat/translators.h"
#include "shared/interceptors/common/field_ref.h"

namespace rollway::importers::filebeat {
namespace {

// The only times that Filebeat takes from a document.
constexpr const char* kTimeWithOffset = R"(^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d([.,]\d+)?(Z|[+-]\d\d:?\d\d)\z)";

std::string in_document(std::string_view key) {
  return fmt::format("{}.{}", kDocument, interceptors::escape_key(key));
}

Steps error_steps(const Settings& options, const char* message) {
  if (!options.flag("add_error_key", false)) return {};
  return {
      component("static", {{"fields", Json::object({{"error.message", message}, {"error.type", "json"}})}})};
}

// Puts the document's keys among the event's own.
Steps merge_document(const Settings& options) {
  const std::string time = in_document("@timestamp");
  if (!options.flag("overwrite_keys", false)) {
    return {remove_fields({time, in_document("@metadata")}),
            component("unnest", {{"field", kDocument}, {"preserve_existing", true}})};
  }
  // A time that has been read is removed, so one that is still there is malformed.
  Steps steps = branch(
      test(time, "regex", kTimeWithOffset),
      {component("parse_time", {{"field", time}, {"keep_original", false}, {"error_field", kQuietError}})});
  append(steps, branch(test(time, "exists", true), error_steps(options, "@timestamp not overwritten")));
  steps.push_back(remove_fields({time}));
  steps.push_back(component("unnest", {{"field", kDocument}}));
  return steps;
}

}  // namespace

Steps import_json_reader(const Settings& json, const std::string& target, const std::string& input,
                         bool keeps_line) {
  json.only("expand_keys", "false", "Rollway leaves a key with dots as one key");
  json.note({"ignore_decoding_error"}, "Rollway counts lines that are not JSON, and logs nothing");
  const Json key = json.text("message_key");
  Steps decoded{remove_fields({"message"})};
  Steps undecoded{remove_fields({kDocument})};
  if (keeps_line) {
    if (key.is_null())
      json.error_at("", "to choose among JSON lines, Filebeat needs message_key; add it, and import again");
    const std::string text = key.is_null() ? in_document("message") : in_document(key.text());
    append(decoded, branch(has_type(text, {"text"}), {assignment("copy", text, kLine)},
                           {assignment("static", kLine, "")}));
    if (input != kLine) undecoded.push_back(assignment("copy", input, kLine));
  }
  const Json id = json.text("document_id");
  // It is moved last, because a document may bring @metadata of its own.
  const std::string id_field = (target.empty() ? "" : target + ".") + id.text();
  json.take("overwrite_keys");
  append(decoded, target.empty() ? merge_document(json) : transfer("rename", kDocument, target));
  if (!id.is_null()) decoded.push_back(assignment("rename", id_field, "@metadata._id"));
  append(undecoded, error_steps(json, "Error decoding JSON"));

  Steps steps{parse_document(input, kQuietError)};
  append(steps, branch(has_type(kDocument, {"object"}), decoded, undecoded));
  return steps;
}

Steps import_decode_json(const Settings& options) {
  options.only("max_depth", "1",
               "Rollway does not read JSON that is quoted within JSON; add a parse_json for it");
  options.only("expand_keys", "false", "Rollway leaves a key with dots as one key");
  options.take("process_array");
  options.take("overwrite_keys");
  const Json target = options.text("target");
  const char* error_field = options.flag("add_error_key", false) ? "error.message" : kQuietError;
  Steps steps;
  for (const std::string& field : options.texts("fields")) {
    Json parser = parse_document(field, error_field);
    if (target.is_null() || target.text() == field) {
      parser.set("target", field);
      parser.set("keep_original", false);
      steps.push_back(parser);
      continue;
    }
    steps.push_back(parser);
    append(steps, target.text().empty() ? branch(has_type(kDocument, {"object"}), merge_document(options),
                                                 {remove_fields({kDocument})})
                                        : transfer("rename", kDocument, target.text()));
  }
  return steps;
}

}  // namespace rollway::importers::filebeat
