#pragma once

#include <string>

#include "controller/model/nodes/meter.h"
#include "controller/model/versions/cache.h"

// The JSON that the page gets from /api/.
namespace rollway::commands {

// The fleet at one moment.
struct Snapshot {
  fleet::Store& store;
  model::DocumentCache& documents;
  const model::Nodes& nodes;
  const model::Meter& meter;
};

// A row for each node: its versions, its load and what is wrong with it.
Json node_rows(const Snapshot& snapshot);
// The same of one node, with its status and the graph of each topology that it runs.
Json node_report(const Snapshot& snapshot, const std::string& id);

// A row for each topology: its load, how many nodes run each version, its targets and their rollouts.
Json topology_rows(const Snapshot& snapshot);

// A version laid out as a graph, with the sums of those among `nodes` that run it.
Json live_graph(const Snapshot& snapshot, const std::string& topology, const fleet::VersionRef& version,
                const std::vector<const model::NodeReport*>& nodes);

// The whole fleet laid out as a graph: a box for each topology and each outside destination.
Json flow_graph(const Snapshot& snapshot);

}  // namespace rollway::commands
