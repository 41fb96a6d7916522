#pragma once

#include <string>

#include "controller/model/nodes/node_watcher.h"
#include "shared/json/versioned.h"

namespace rollway {

// Adds or replaces a node with this status and profile. Without a profile it is offline.
inline model::NodeReport& put_node(model::Nodes& nodes, const std::string& id, const std::string& status,
                                   const std::string& profile = "{}") {
  model::NodeReport& node =
      nodes[id] = {.identity = {id}, .raw_status = Json::parse(status), .heard_at = epoch_millis()};
  node.status = from_json<status::Node>(node.raw_status);
  if (!profile.empty())
    node.live = std::make_shared<zookeeper::Znode>(zookeeper::Znode{dump_versioned(Json::parse(profile))});
  node.profile = fleet::read_record<fleet::Profile>(node.live);
  node.is_current = node.live != nullptr;
  return node;
}

}  // namespace rollway
