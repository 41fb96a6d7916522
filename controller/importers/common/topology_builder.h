#pragma once

#include <map>
#include <string>

#include "controller/importers/common/report.h"
#include "controller/importers/common/steps.h"
#include "shared/json/json.h"
#include "shared/topology/option.h"

namespace rollway::importers {

// The steps without their defaults, and marked as coming from `line`. Throws Error if one is not valid.
Steps validated(Steps steps, uint32_t line);

// A topology in the making. It takes only valid components, so whatever an importer had to leave out, the
// rest is still a valid topology.
class TopologyBuilder {
 public:
  TopologyBuilder(std::string name, Report report) : name_(std::move(name)), report_(std::move(report)) {}

  // Options that say what is the default anyway are dropped. Throws Error if the component is not valid.
  void add(topology::ComponentKind kind, const std::string& name, Json options, uint32_t line);
  // Null if there is none.
  const Json& find(topology::ComponentKind kind, const std::string& name) { return sections_[kind][name]; }
  // `wanted` as a legal name, with a number after it if a component of the kind has it already.
  std::string unused_name(topology::ComponentKind kind, const std::string& wanted);
  // Adds steps to a source, after those that it has.
  void add_steps(const std::string& source, const Steps& steps);
  // For a tool whose %{message} is the body, which a sink's template cannot read. Points the templates of
  // the sinks so far at a copy, and returns the step, if any, by which each source must make it.
  Steps copy_body_for_sinks();

  // Leaves out, and reports, what leads nowhere. Null if that is everything.
  Json finish();

 private:
  void drop_unread_channels();
  void drop_unconnected_sources();
  bool validate(const Json& topology);

  std::string name_;
  Report report_;
  std::map<topology::ComponentKind, Json> sections_;
};

}  // namespace rollway::importers
