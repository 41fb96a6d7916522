#pragma once

#include <string>
#include <vector>

#include "controller/importers/common/settings.h"
#include "controller/importers/common/steps.h"

// Flume's components, each from its settings. They throw Error for one that cannot be carried over.
namespace rollway::importers::flume {

// A Flume header as a field: one key, whatever dots it holds.
std::string header(std::string_view name);
// The field for the header that the setting `key` names. Reports one that Rollway takes for the body.
std::string header_to_read(const Settings& settings, std::string_view key, std::string_view fallback);
// The step that removes these headers, and those that a translated regex covers. It never touches the body.
Json remove_headers(const std::vector<std::string>& names, std::vector<std::string> regexes);

// While an event has a body, "message" means that. These steps see the header instead.
Steps with_body_hidden(const Steps& steps);
constexpr const char* kHiddenBody = "@metadata.body";

// Takes an avro component's compression-type, and reports it if it cannot go with the component's TLS.
std::string import_compression(const Settings& avro);

struct ImportedSource {
  // "", or what tells it from the others that one Flume source became.
  std::string suffix;
  Json options;
  // What gives its events the headers that Flume's would have.
  Steps steps = {};
};

std::vector<ImportedSource> import_source(const Settings& source);
std::vector<ImportedSource> import_taildir(const Settings& source);
Steps import_interceptors(const Settings& source);
Steps import_morphline(const Settings& interceptor);

// `preparation` gets the steps that the sink needs its sources to run.
Json import_sink(const std::string& name, const Settings& sink, Steps& preparation);
Json import_kafka_sink(const std::string& name, const Settings& sink, Steps& preparation);

}  // namespace rollway::importers::flume
