#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "controller/importers/common/option_values.h"
#include "controller/importers/common/settings.h"
#include "controller/importers/common/steps.h"
#include "controller/importers/logstash/parser.h"

// Translates Logstash's plugins. To import a new one, write a function in the file of its kind and add a line
// to that file's import function. They throw Error for what cannot be imported.
namespace rollway::importers::logstash {

// inputs.cc. `steps` gets what the input adds to events, except the fields that `later` would discard.
Json import_input(const std::string& name, const Settings& input, const Steps& later, Steps& steps);

// filters.cc and mutate.cc. A filter that cannot be imported is reported. `depth` counts the ifs around them.
Steps import_filters(const Block& filters, const Report& report, size_t depth = 0);
Steps import_mutate(const Settings& filter);
// add_field, remove_field, add_tag and remove_tag, which any filter may have.
Steps import_common_options(const Settings& filter);

// outputs.cc. `body` gets the template of what a codec writes, if that is neither JSON nor the message alone.
Json import_output(const std::string& name, const Settings& output, std::string& body);

// conditions.cc. The result is validated.
Json import_condition(const Expression& expression);

// conventions.cc: what plugins of several kinds have in common.
Settings settings_of(const Statement& plugin, const Report& report);
// The name and the settings of a plugin's codec.
std::pair<std::string, Settings> codec_of(const Settings& plugin, std::string_view fallback);
// A hash, or a list of keys and values in turn.
std::vector<JsonMember> pairs_at(const Settings& settings, std::string_view key);
// "[a][b]" or "a" as Rollway names it: to read, and to write.
std::string field_of(const std::string& reference);
inline std::string target_of(const std::string& reference) { return write_target(field_of(reference)); }
std::string template_of(const std::string& text);

// Holds a parser's error until the next step has acted on it.
constexpr const char* kFailed = "@metadata.failed";

}  // namespace rollway::importers::logstash
