#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "controller/model/nodes/node_watcher.h"
#include "controller/model/versions/cache.h"

namespace rollway::model {

// One live node, and what it runs or would run.
struct PlacedNode {
  fleet::Identity identity;
  std::set<std::string> host_names;  // those by which a sink may address it
  std::map<std::string, DocumentPtr> topologies;
};

using Placement = std::map<std::string, PlacedNode>;

// What the live nodes run now. A version that is gone or unreadable is left out.
Placement read_placement(DocumentCache& documents, const Nodes& nodes);

// The placement with `document` on the nodes `ids`; null takes the topology off them.
Placement with_document(Placement placement, const std::vector<std::string>& ids, const std::string& topology,
                        const DocumentPtr& document);

}  // namespace rollway::model
