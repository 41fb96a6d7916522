#include "controller/model/plan/placement.h"

namespace rollway::model {
namespace {

DocumentPtr try_load(DocumentCache& documents, const NodeReport& node, const std::string& topology) {
  try {
    const fleet::VersionRef version = running_version(node, topology);
    return version ? documents.get(topology, version) : nullptr;
  } catch (const Unreachable&) {
    throw;
  } catch (const Error&) {
    return nullptr;
  }
}

}  // namespace

Placement read_placement(DocumentCache& documents, const Nodes& nodes) {
  Placement placement;
  for (const auto& [id, node] : nodes) {
    if (!node.is_serving()) continue;
    const Json profile = fleet::readable_record(node.live);
    PlacedNode& node =
        placement[id] = {node.identity, {id, profile["host"].text(), profile["advertise"].text()}};
    for (const JsonMember& topology : node.status["topologies"].members()) {
      if (DocumentPtr document = try_load(documents, node, topology.key))
        node.topologies[topology.key] = std::move(document);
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
