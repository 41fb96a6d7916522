#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "shared/interceptors/common/chain.h"
#include "shared/processing/processor.h"

namespace rollway::processing {

void declare_selectors(topology::Catalog& catalog);

// Decides which channels get each event. Replicating is multiplexing with no field and only a default.
class Selector {
 public:
  explicit Selector(const Json& normalised);

  const std::vector<Processor::Destination>& channels() const { return channels_; }

  bool is_light() const;

  // Adds the batch's routes, and counts the events that have none: as filtered where the topology says
  // [], else as unrouted. A channel that gets every event gets the batch itself, not a copy.
  void route(const BatchPtr& batch, Processor::Outcome& outcome,
             const interceptors::Observer& observer) const;
  // Adds what its conditions failed on, as a step for each route.
  void report(status::Source& status) const;

 private:
  struct Target {
    size_t channel;
    bool required;
  };
  using Targets = std::vector<Target>;
  struct Route {
    explicit Route(const Json& condition) : when(condition) {}

    interceptors::Condition when;
    Targets targets;
    interceptors::StepStats stats;
  };

  // The first mention of a channel decides whether it is required.
  void add(const std::vector<std::string>& names, bool required, Targets& targets);
  const Targets& targets_of(const Event& event) const;
  const Targets& first_route(const Event& event, interceptors::Context& context) const;
  // `choices` has the targets of each event.
  void split(const BatchPtr& batch, const std::vector<const Targets*>& choices,
             Processor::Outcome& outcome) const;

  std::vector<Processor::Destination> channels_;
  std::optional<interceptors::FieldRef> field_;
  std::map<std::string, Targets, std::less<>> mapped_;
  std::vector<std::unique_ptr<Route>> routes_;
  Targets default_;
  bool has_default_ = true;
};

}  // namespace rollway::processing
