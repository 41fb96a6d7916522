#include "controller/plan/placement.h"

namespace rollway::fleet {
namespace {

DocumentPtr try_load(Store& store, const std::string& topology, const Json& status) {
  try {
    return std::make_shared<Document>(
        load_version(store, topology, {status["running"].integer(), status["hash"].text()}));
  } catch (const zk::Unreachable&) {
    throw;
  } catch (const Error&) {
    return nullptr;
  }
}

}  // namespace

Placement read_placement(Store& store, const Nodes& nodes) {
  std::map<std::string, DocumentPtr> documents;  // by version and hash
  Placement placement;
  for (const auto& [id, node] : nodes) {
    if (!node.is_serving()) continue;
    const Json profile = readable_record(node.live);
    Site& site = placement[id] = {node.identity, {id, profile["host"].text(), profile["advertise"].text()}};
    for (const JsonMember& topology : node.status["topologies"].members()) {
      if (!topology.value.has("hash")) continue;
      const std::string key = topology.value["running"].text() + topology.value["hash"].text();
      if (!documents.contains(key)) documents[key] = try_load(store, topology.key, topology.value);
      if (documents[key]) site.topologies[topology.key] = documents[key];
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

}  // namespace rollway::fleet
