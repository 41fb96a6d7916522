#include "controller/model/plan/placement.h"

namespace rollway::model {

Placement read_placement(DocumentCache& documents, const Nodes& nodes) {
  Placement placement;
  for (const auto& [id, node] : nodes) {
    if (!node.is_serving()) continue;
    placement[id] = {node.identity, {id, node.profile.host, node.profile.advertise}};
    for (const auto& [name, topology] : node.status.topologies) {
      if (DocumentPtr document = documents.running_on(node, name))
        placement[id].topologies[name] = std::move(document);
    }
  }
  return placement;
}

Placement with_document(Placement placement, const std::vector<std::string>& ids, const std::string& topology,
                        const DocumentPtr& document) {
  for (const std::string& id : ids) {
    if (!placement.contains(id)) continue;
    if (document) {
      placement[id].topologies[topology] = document;
    } else {
      placement[id].topologies.erase(topology);
    }
  }
  return placement;
}

}  // namespace rollway::model
