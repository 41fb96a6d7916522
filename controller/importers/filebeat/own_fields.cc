#include "controller/importers/filebeat/own_fields.h"

#include <algorithm>

#include "shared/base/text.h"
#include "shared/text/regex.h"

namespace rollway::importers::filebeat {
namespace {

void add_template_fields(const Json& json, std::vector<std::string>& fields) {
  const std::string& text = json.text();
  for (size_t at = text.find('%'); at != std::string::npos; at = text.find('%', at + 2)) {
    if (text.compare(at, 2, "%{") == 0)
      fields.push_back(text.substr(at + 2, text.find_first_of(":}", at) - at - 2));
  }
  for (const JsonMember& member : json.members()) add_template_fields(member.value, fields);
}

void add_fields_read(const Json& json, std::vector<std::string>& fields) {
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

bool is_under(const std::string& field, std::initializer_list<const char*> names) {
  return std::ranges::any_of(names, [&field](const char* name) { return covers(name, field); });
}

// What to do about a field that only Filebeat makes, or "" for any other field.
std::string_view advice_on(const std::string& field, const BeatVersion& release, bool may_be_parsed) {
  if (is_under(field, {"agent.id", "agent.ephemeral_id", "ecs", "log.flags", "log.file.inode",
                       "log.file.device_id", "log.file.fingerprint", "log.file.idxhi", "log.file.idxlo",
                       "log.file.vol", "@metadata.beat", "@metadata.type", "@metadata.version"})) {
    return "use another field, or set this one with add_fields";
  }
  if (release.is_given) return "";
  const bool is_of_other_release = release.is_before_7
                                       ? is_under(field, {"log.file"})
                                       : is_under(field, {"beat", "prospector"}) ||
                                             (!may_be_parsed && is_under(field, {"source", "offset"}));
  return is_of_other_release || is_under(field, {"agent.version", "beat.version"})
             ? "it depends on Filebeat's version, so give that with --filebeat-version"
             : "";
}

// Follows the steps in order, and remembers what they write.
class UnmadeFieldCheck {
 public:
  UnmadeFieldCheck(const BeatVersion& release, const Report& report) : version_(release), report_(report) {}

  void follow(const Json& step, uint32_t line) {
    // Only a dissect gives this step a condition, which names the fields that it is about to write.
    if (step["type"].text() == "unnest") {
      may_be_parsed_ = true;
      return;
    }
    Json own = step;
    own.erase("then");
    own.erase("else");
    for (const std::string& field : fields_read(own)) check(field, own, line);
    for (const char* side : {"then", "else"}) {
      for (const Json& inner : step[side].items()) follow(inner, line);
    }
    const std::string& type = step["type"].text();
    for (const JsonMember& pair : step["fields"].members())
      written_.push_back(type == "rename" || type == "copy" ? pair.value.text() : pair.key);
    if (type == "uuid") written_.push_back(step["field"].text());
  }

 private:
  void check(const std::string& field, const Json& step, uint32_t line) const {
    const auto is_it = [&field](const std::string& name) {
      return covers(name, field) || covers(field, name);
    };
    if (std::ranges::any_of(written_, is_it)) return;
    // Of Filebeat's flags, only dissect's is set.
    if (field == "log.flags" && step.dump().find("dissect_parsing_error") != std::string::npos) return;
    if (const std::string_view advice = advice_on(field, version_, may_be_parsed_); !advice.empty())
      report_.error(line,
                    fmt::format("this reads {}, which Rollway does not make; {}", quote(field), advice));
  }

  const BeatVersion& version_;
  const Report& report_;
  std::vector<std::string> written_;
  bool may_be_parsed_ = false;
};

}  // namespace

BeatVersion::BeatVersion(const std::string& given, bool has_prospectors)
    : version(!given.empty()    ? given
              : has_prospectors ? "6.8.23"
                                : "8.17.0"),
      is_given(!given.empty()),
      is_before_7(version.starts_with("6.")) {
  if (text::Regex(R"(^([6-9]|[1-9]\d)\.\d+\.\d+(-[\w.]+)?\z)").search(version) != text::Regex::Result::kMatch)
    throw Error("--filebeat-version: expected a version from 6.0.0 on, such as 7.17.5, not {}", quote(given));
}

std::vector<std::string> fields_read(const Json& json) {
  std::vector<std::string> fields;
  add_fields_read(json, fields);
  return fields;
}

bool covers(const std::string& name, const std::string& field) {
  return field == name || field.starts_with(name + ".");
}

void report_unmade_fields(const Steps& steps, const Json& sink, const BeatVersion& release,
                          const Report& report) {
  UnmadeFieldCheck checker(release, report);
  for (const Json& step : steps) checker.follow(step, step.location.line);
  checker.follow(sink, sink.location.line);
}

}  // namespace rollway::importers::filebeat
