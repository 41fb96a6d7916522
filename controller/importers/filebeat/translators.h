#pragma once

#include <string>

#include "controller/importers/common/settings.h"
#include "controller/importers/common/steps.h"

// The parts of a Filebeat configuration. They throw Error for one that cannot be carried over.
namespace rollway::importers::filebeat {

struct ImportedInput {
  std::string type;  // Filebeat's
  Json options;
  // What its readers do: JSON, and the choice of lines.
  Steps steps;
};

ImportedInput import_input(const Settings& input);

// An input's JSON reader, which reads the field `input`. A `target` of "" is the top of the event. With
// `keeps_line`, it leaves in kLine what Filebeat takes for the line from then on: the text under message_key,
// or all of a line that is not a JSON object.
Steps import_json_reader(const Settings& json, const std::string& target, const std::string& input,
                         bool keeps_line);
constexpr const char* kLine = "@metadata.line";
Steps import_decode_json(const Settings& options);

// Reports each processor that it leaves out.
Steps import_processors(const std::vector<Settings>& processors);
// Null if there are no settings.
Json import_condition(const Settings& when);
// The condition below "when". Null only if there is no such key.
Json import_when(const Settings& settings);

// `preparation` gets the steps that the sink needs its sources to run.
Json import_output(const std::string& type, const Settings& output, Steps& preparation);

// A time as Filebeat writes it: "1h30m", or seconds. Null if it is absent, or 0 for "off".
Json duration_at(const Settings& settings, std::string_view key);
// The step that sets the fields below `key`, with `prefix` before their names, if there are any.
Steps constants_at(const Settings& settings, std::string_view key, const std::string& prefix);

// Where a parser says that it failed when Filebeat would not say so in the event.
constexpr const char* kQuietError = "@metadata.error";

}  // namespace rollway::importers::filebeat
