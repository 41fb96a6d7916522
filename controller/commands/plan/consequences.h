#pragma once

#include <optional>
#include <string>
#include <vector>

#include "controller/model/versions/cache.h"

namespace rollway::commands {

// What a reload does on a group of nodes that run the same version.
struct Consequences {
  struct Closed {
    std::string component;
    std::string why;
    std::optional<int64_t> connections;  // known only for a source that listens
    ROLLWAY_RECORD((component, why), (connections))
  };
  struct Stranded {
    std::string channel;
    int64_t events = 0;
    ROLLWAY_RECORD((channel, events), ())
  };
  struct Staged {
    std::string sink;
    int64_t events = 0;
    bool removed = false;
    ROLLWAY_RECORD((sink, events, removed), ())
  };

  std::vector<Closed> closes;
  std::vector<Stranded> strands;
  std::vector<Staged> uploads;  // what sinks that change have staged
  std::vector<std::string> kept, added, removed, replaced, rewired, adjusted;  // components
  std::vector<std::string> nodes;
  int64_t running = 0;
  bool withdrawn = false;
  ROLLWAY_RECORD((closes, strands, nodes),
                 (uploads, kept, added, removed, replaced, rewired, adjusted, running, withdrawn))
};

// Either document may be null, for no topology. `statuses` has each node's status of the topology.
// The caller fills in `nodes` and `running`.
Consequences predict_reload(const model::DocumentPtr& current, const model::DocumentPtr& next,
                            const std::vector<status::Topology>& statuses);

std::vector<std::string> describe_consequences(const Consequences& consequences);

}  // namespace rollway::commands
