#pragma once

#include <optional>
#include <string>

#include "shared/fleet/records.h"

namespace rollway::fleet {

// What a node has saved about a topology that it runs.
struct LocalState {
  std::optional<Assignment> current;
  // While `current` is a rollout's trial: what it ran before, if anything.
  std::optional<Assignment> previous;
};

// What the node should run of one topology, or nullopt for nothing. `config` is null if its config
// record is missing or unreadable. A missing or unreadable record never changes what the node runs.
//
// A pin comes first, then the entry of a rollout under way, then the stable version of the oldest target
// that matches. So one write to a target ends a rollout on all its nodes, either way.
std::optional<Assignment> assign(const Identity& node, const std::string& topology, const Targets& targets,
                                 const Config* config, const LocalState& local);

}  // namespace rollway::fleet
