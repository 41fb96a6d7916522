#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "controller/importers/common/option_values.h"
#include "controller/importers/common/settings.h"
#include "controller/importers/common/steps.h"

// Translates Flume's components, each from its settings. To import a new type, write a function in the file
// of its kind and add a line to the import function at that file's end. They throw Error for a component
// that cannot be imported.
namespace rollway::importers::flume {

// sources.cc and taildir.cc
struct ImportedSource {
  Json options;
  // The steps that give its events the headers that Flume's would have.
  Steps steps = {};
  // Added to its name when one Flume source becomes several.
  std::string suffix = {};
};
std::vector<ImportedSource> import_source(const Settings& source);
std::vector<ImportedSource> import_taildir(const Settings& source);

// interceptors.cc and morphline.cc. An interceptor or a command that cannot be imported is reported.
Steps import_interceptors(const Settings& source);
Steps import_morphline(const Settings& interceptor);
Steps import_morphline_commands(const std::vector<Settings>& commands);

// channels.cc
Json import_channel(const Settings& channel);

// sinks.cc and kafka_sink.cc. `source_steps` gets the steps that the sink needs its sources to run.
Json import_sink(const std::string& name, const Settings& sink, Steps& source_steps);
Json import_kafka_sink(const std::string& name, const Settings& sink, Steps& source_steps);

// conventions.cc: what components of several kinds have in common.

// A type's short alias, or the name of its class without its package, in lower case.
std::string type_of(const Settings& settings, std::string_view key = "type", std::string_view fallback = "");
// Translate a Java regex that may match anywhere, and one that must match a whole name.
std::string java_regex(std::string_view pattern);
std::string java_name_regex(std::string_view pattern);
// Reports a charset other than UTF-8.
void check_charset(const Settings& settings, std::string_view key);
// Reads an avro component's compression-type, and notes that Flume cannot combine it with TLS.
std::string import_compression(const Settings& avro);

// A Flume header as a field: one key, whatever dots it holds.
std::string header(std::string_view name);
// The field for the header that the setting `key` names, or null.
Json optional_header(const Settings& settings, std::string_view key);
// The same with a default, for a header that is read. Reports one that Rollway would read as the body.
std::string header_to_read(const Settings& settings, std::string_view key, std::string_view fallback);
// The step that removes these headers, and those that a translated regex matches, but never the body.
// Null if there are none.
Json remove_headers(const Strings& names, Strings regexes);

// While an event has a body, "message" means the body. These steps see the header of that name instead.
Steps with_body_hidden(const Steps& steps);
constexpr const char* kHiddenBody = "@metadata.body";

}  // namespace rollway::importers::flume
