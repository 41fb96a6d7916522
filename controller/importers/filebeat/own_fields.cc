#include "controller/importers/filebeat/own_fields.h"

#include "controller/importers/common/regex.h"
#include "shared/base/text.h"

namespace rollway::importers::filebeat {
namespace {

void add_template_fields(const Json& json, Strings& fields) {
  const std::string& text = json.text();
  for (size_t at = text.find('%'); at != std::string::npos; at = text.find('%', at + 2)) {
    if (text.compare(at, 2, "%{") == 0)
      fields.push_back(text.substr(at + 2, text.find_first_of(":}", at) - at - 2));
  }
  for (const JsonMember& member : json.members()) add_template_fields(member.value, fields);
}

// Adds the fields that a step, a list of steps or a sink reads, in conditions and templates too.
void add_fields_read(const Json& json, Strings& fields) {
  for (const Json& item : json.items()) add_fields_read(item, fields);
  const std::string& type = json["type"].text();
  for (const JsonMember& option : json.members()) {
    if (option.key == "field" && !is_among(type, {"tags", "uuid", "host", "timestamp"})) {
      for (const std::string& name : option.value.texts()) fields.push_back(name);
      if (option.value.is_text()) fields.push_back(option.value.text());
    } else if (option.key == "fields" && is_among(type, {"rename", "copy", "convert"})) {
      for (const JsonMember& pair : option.value.members()) fields.push_back(pair.key);
    } else if ((option.key == "fields" && type == "set") || is_among(option.key, {"topic", "key"})) {
      add_template_fields(option.value, fields);
    } else if (is_among(option.key, {"when", "all", "any", "not", "then", "else"})) {
      add_fields_read(option.value, fields);
    }
  }
}

}  // namespace

// What the steps so far have written.
struct OwnFields::Written {
  Strings fields;
  bool has_parsed_fields = false;  // whose names only the events tell
};

OwnFields::OwnFields(const Settings& root, const std::string& version)
    : root_(root), version_(version), is_version_given_(!version.empty()) {
  const bool has_prospectors = root.has("filebeat.prospectors") || root.has("filebeat.config.prospectors");
  if (!is_version_given_) version_ = has_prospectors ? "6.8.23" : "8.17.0";
  if (!matches(R"(^([6-9]|[1-9]\d)\.\d+\.\d+(-[\w.]+)?\z)", version_))
    throw Error("--filebeat-version: expected 6.0.0 or later, such as 7.17.5, not {}", quote(version));
  is_before_7_ = version_.starts_with("6.");
}

void OwnFields::set_sink(const Json& sink, uint32_t line) {
  sink_ = sink;
  sink_.location.line = line;
  are_sent_ = sink["type"].text() == "lumberjack" || sink["codec"].text() == "json";
}

bool OwnFields::is_wanted(const std::string& field, const Steps& after) const {
  return (are_sent_ || is_read(field, after)) && !is_discarded(field, after);
}

bool OwnFields::is_read(const std::string& field, const Steps& after) const {
  Strings read;
  add_fields_read(list_of(Steps{after, sink_}), read);
  return is_covered(field, read);
}

Steps OwnFields::metadata_steps(const Settings& output) const {
  if (!is_version_given_)
    output.note_at("", "@metadata.version is sent as " + version_ +
                           "; if index names use it, give yours with --filebeat-version");
  const char* type = is_before_7_ ? "doc" : "_doc";
  return set_constants(Json::object({{"@metadata.type", type}, {"@metadata.version", version_}}));
}

Steps OwnFields::input_steps(ImportedInput& input, const Steps& after) const {
  const char* path = is_before_7_ ? "source" : "log.file.path";
  const char* offset = is_before_7_ ? "offset" : "log.offset";
  // Later releases of version 6 have the path under both names.
  const bool copies_path = is_before_7_ && is_version_given_ && is_read("log.file.path", after);
  if (copies_path || is_wanted(path, after)) input.options.set("path_field", path);
  if (is_wanted(offset, after)) input.options.set("offset_field", offset);
  Steps steps;
  if (copies_path) steps += assignment("copy", path, "log.file.path");
  // The container deserializer gives the time itself.
  if (!input.options.has("deserializer") && (are_sent_ || is_wanted("@timestamp", after)))
    steps += component("timestamp");
  if (is_wanted("input.type", after)) steps += assignment("static", "input.type", input.type);
  if (is_before_7_ && is_wanted("prospector.type", after))
    steps += assignment("static", "prospector.type", input.type);
  return steps;
}

Steps OwnFields::agent_steps(const Steps& before, const Steps& after) const {
  const bool may_be_set = mentions(before, "\"host") || mentions(before, "unnest");
  const std::string agent = is_before_7_ ? "beat." : "agent.";
  const Json name = root_.text("name");
  Steps steps;
  // A null value stands for the host's name.
  const auto add = [&](const std::string& field, const Json& value) {
    if (!is_wanted(field, after)) return;
    steps += value.is_null() ? component("host", {{"field", field}}) : assignment("static", field, value);
    steps.back().set("preserve_existing", may_be_set);
  };
  add("host.name", name);
  add(agent + "name", name);
  if (is_before_7_ || version_.starts_with("7.") || (!is_version_given_ && is_read("agent.hostname", after)))
    add(agent + "hostname", {});
  if (is_version_given_) add(agent + "version", version_);
  if (!is_before_7_ && is_wanted("agent.type", after)) {
    steps += assignment("static", "agent.type", "filebeat");
    root_.note_at("output", "the fields agent.id, agent.ephemeral_id and ecs.version are not sent");
  }
  return steps;
}

// What to do about a field that only Filebeat makes. Nothing for any other field.
std::optional<std::string_view> OwnFields::advice_on(const std::string& field, bool may_be_parsed) const {
  if (is_covered(field, {"agent.id", "agent.ephemeral_id", "ecs", "log.flags", "log.file.inode",
                         "log.file.device_id", "log.file.fingerprint", "log.file.idxhi", "log.file.idxlo",
                         "log.file.vol", "@metadata.beat", "@metadata.type", "@metadata.version"})) {
    return "use another field, or set this one with add_fields";
  }
  const bool is_of_version_6 = is_covered(field, {"beat", "prospector"}) ||
                               (!may_be_parsed && is_covered(field, {"source", "offset"}));
  const bool is_of_other_version = is_before_7_ ? is_covered(field, {"log.file"}) : is_of_version_6;
  if (!is_version_given_ && (is_of_other_version || is_covered(field, {"agent.version", "beat.version"})))
    return "it depends on Filebeat's version, so give that with --filebeat-version";
  return std::nullopt;
}

void OwnFields::check_step(const Json& step, uint32_t line, Written& written) const {
  const std::string& type = step["type"].text();
  // Only a dissect gives this step a condition, which names the fields that it is about to write.
  if (type == "unnest") {
    written.has_parsed_fields = true;
    return;
  }
  Json own = step;
  own.erase("then");
  own.erase("else");
  Strings read;
  add_fields_read(own, read);
  for (const std::string& field : read) {
    // Of Filebeat's flags, only dissect's is set.
    if (field == "log.flags" && mentions(own, "dissect_parsing_error")) continue;
    const std::optional<std::string_view> advice = advice_on(field, written.has_parsed_fields);
    if (!advice || overlaps(field, written.fields)) continue;
    root_.report().error(
        line, fmt::format("this reads {}, which Rollway does not make; {}", quote(field), *advice));
  }
  for (const char* side : {"then", "else"}) {
    for (const Json& inner : step[side].items()) check_step(inner, line, written);
  }
  for (const JsonMember& pair : step["fields"].members())
    written.fields.push_back(type == "rename" || type == "copy" ? pair.value.text() : pair.key);
  if (type == "uuid") written.fields.push_back(step["field"].text());
}

void OwnFields::report_unmade(const Steps& steps) const {
  Written written;
  for (const Json& step : Steps{steps, sink_}) check_step(step, step.location.line, written);
}

void OwnFields::drop_needless_removals(Steps& steps, const Json& source) {
  std::string before = source.dump();
  for (Json& step : steps) {
    // From here on, an event may have any field.
    if (is_among(step["type"].text(), {"parse_json", "unnest", "if"})) break;
    if (step["type"].text() != "remove_fields" || !step.has("fields")) {
      before += step.dump();
      continue;
    }
    std::erase_if(step.at("fields").items(), [&before](const Json& field) {
      return is_covered(field.text(), {"agent", "ecs", "input", "log", "host"}) &&
             !contains(before, '"' + field.text());
    });
    if (step["fields"].items().empty()) step.erase("fields");
  }
  std::erase_if(steps, [](const Json& step) {
    return step["type"].text() == "remove_fields" && !step.has("fields") && !step.has("regex");
  });
}

}  // namespace rollway::importers::filebeat
