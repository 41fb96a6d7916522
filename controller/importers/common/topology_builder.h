#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "controller/importers/common/settings.h"
#include "controller/importers/common/steps.h"
#include "shared/topology/option.h"

namespace rollway::importers {

// The steps without their default options, and marked as coming from `line`. Throws Error if one is invalid.
Steps validated(Steps steps, uint32_t line);
// The validated steps for one of the other tool's processors. If that fails, reports it and gives none.
Steps try_import_steps(const Settings& settings, std::string_view noun,
                       const std::function<Steps(const Settings&)>& translate);

// Collects an imported topology. It accepts only valid components, so the result is valid whatever the
// importer had to leave out.
class TopologyBuilder {
 public:
  using Kind = topology::ComponentKind;

  TopologyBuilder(std::string name, Report report) : name_(std::move(name)), report_(std::move(report)) {}

  // These drop the options that have their default value. They throw Error if the component is invalid.
  void add(Kind kind, const std::string& name, Json options, uint32_t line);
  void add_sink(const std::string& name, const std::string& channel, Json options, uint32_t line);
  // `routing` is its "channels" or "selector", and `steps` are validated. Returns unused_name(wanted).
  std::string add_source(const std::string& wanted, Json options, const JsonMember& routing,
                         const Steps& steps, uint32_t line);
  // Appends validated steps to a source's interceptors.
  void add_steps(const std::string& source, const Steps& steps);

  // Null if there is none.
  const Json& find(Kind kind, const std::string& name) { return sections_[kind][name]; }
  // `wanted` as a legal name, with a number after it if a component of the kind has it already.
  std::string unused_name(Kind kind, const std::string& wanted);

  // For a tool whose %{message} is the body, which a sink's template cannot read. Points the templates of
  // the sinks so far at a copy, and returns the step, if any, by which each source must make that copy.
  Steps copy_body_for_sinks();

  // Reports and leaves out the channels and sources that reach no sink. Null if no valid topology remains.
  Json finish();

 private:
  void drop_unread_channels();
  void drop_unconnected_sources();

  std::string name_;
  Report report_;
  std::map<Kind, Json> sections_;
};

}  // namespace rollway::importers
