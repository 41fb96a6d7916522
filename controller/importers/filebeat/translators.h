#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "controller/importers/common/option_values.h"
#include "controller/importers/common/settings.h"
#include "controller/importers/common/steps.h"

// Translates the sections of a Filebeat configuration. To import a new type, write a function in the file of
// its kind and add a line to that file's import function. They throw Error for what cannot be imported.
namespace rollway::importers::filebeat {

// inputs.cc
struct ImportedInput {
  std::string type;  // Filebeat's
  Json options;
  // What its readers do: parse JSON, and filter lines.
  Steps steps = {};
  // The field that holds what Filebeat takes for the line. Parsing JSON can change it.
  std::string line_field = "@body";
};
ImportedInput import_input(const Settings& input);
// A time as Filebeat writes it: "1h30m", or seconds. Null if it is absent, or 0 for "off".
Json duration_at(const Settings& settings, std::string_view key);

// json.cc: the steps for an input's JSON reader, and for the processor decode_json_fields.
// A `target` of "" is the top of the event. With `keeps_line`, the input's line is from then on the text
// under message_key, or all of a line that is not a JSON object.
void add_json_reader(const Settings& json, const std::string& target, bool keeps_line, ImportedInput& input);
Steps import_decode_json(const Settings& options);

// processors.cc. A processor that cannot be imported is reported.
Steps import_processors(const std::vector<Settings>& processors);
// The step, if any, that sets the fields below `key`, with `prefix` before their names.
Steps constants_at(const Settings& settings, std::string_view key, const std::string& prefix);

// conditions.cc
Json import_condition(const Settings& settings, std::string_view key);
// The condition below "when". Null only if there is no such key.
Json import_when(const Settings& settings);

// outputs.cc. `source_steps` gets the steps that the sink needs its sources to run.
Json import_output(const std::string& type, const Settings& output, Steps& source_steps);

}  // namespace rollway::importers::filebeat
