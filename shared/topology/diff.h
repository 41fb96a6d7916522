#pragma once

#include <string>
#include <vector>

#include "shared/topology/topology.h"

namespace rollway::topology {

// What a reload does to one component.
struct Change {
  enum class Action {
    kKept,
    kAdded,
    kRemoved,
    kReplaced,  // built anew
    kRewired,   // a source whose interceptors or selector alone change: it goes on reading
    kAdjusted,  // a channel whose capacity or type changes: it keeps its events
  };

  ComponentKind kind;
  std::string name;
  Action action;
  std::vector<std::string> keys;  // the options that differ

  std::string path() const;  // "sources.app"
};

// "kept", "added"
std::string_view name_of(Change::Action action);

// One change for each component of either topology: sources, channels, sinks, then groups.
std::vector<Change> diff(const Topology& from, const Topology& to);

}  // namespace rollway::topology
