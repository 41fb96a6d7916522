#pragma once

#include <map>
#include <string>

#include "controller/model/nodes/node_watcher.h"

namespace rollway::model {

struct SourceOnNode {
  std::string node;
  std::string topology;
  std::string source;
};

// Finds the node behind the address that a sink sends to. It does not use DNS: the host must be the
// node's id, its host's name, what it advertises or what it listens on, with or without a domain.
class ReceiverIndex {
 public:
  explicit ReceiverIndex(const Nodes& nodes);

  // Null for an address that is no node's, or that several live nodes could have.
  const SourceOnNode* find(const NodeReport& sender, const std::string& address) const;

 private:
  void add(const NodeReport& node, const SourceOnNode& receiver, const std::string& listen);

  // By host and port. A receiver without a node stands for several.
  std::map<std::pair<std::string, uint16_t>, SourceOnNode> live_;
  std::map<std::pair<std::string, uint16_t>, SourceOnNode> offline_;
};

}  // namespace rollway::model
