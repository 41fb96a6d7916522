#pragma once

#include <string>
#include <utility>
#include <vector>

#include "controller/importers/common/settings.h"
#include "controller/importers/common/steps.h"
#include "controller/importers/logstash/parser.h"

// Logstash's plugins and conditions. They throw Error for one that cannot be carried over.
namespace rollway::importers::logstash {

// "[a][b]" or "a" as Rollway names it: to read, and to write.
std::string field_of(const std::string& reference);
std::string target_of(const std::string& reference);
std::string template_of(const std::string& text);
// A hash, or a list of keys and values in turn.
std::vector<std::pair<std::string, Json>> pairs_at(const Settings& settings, std::string_view key);

Settings settings_of(const Statement& plugin, const Report& report);
Json import_condition(const Expression& expression);

// Where a parser says that it failed, until the next step has acted on it.
constexpr const char* kFailed = "@metadata.failed";

// add_field, remove_field, add_tag and remove_tag.
Steps import_decorations(const Settings& filter);
Steps import_mutate(const Settings& filter);
// Reports each that it leaves out. `depth` counts the ifs around them.
Steps import_filters(const std::vector<Statement>& filters, const Report& report, size_t depth = 0);

// `steps` gets what the input adds to events, but for the fields that `filters` would discard.
Json import_input(const std::string& name, const Settings& input, const Steps& filters, Steps& steps);
// `body` gets the template of what a codec writes, if that is neither JSON nor the message alone.
Json import_output(const std::string& name, const Settings& output, std::string& body);

}  // namespace rollway::importers::logstash
