#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "node/runtime/node.h"
#include "shared/topology/diff.h"
#include "shared/topology/topology.h"

namespace rollway::pipeline {

// What one load of a topology takes from the machine: labels, variables, secrets and certificates.
// It remembers the files, so that the topology can be loaded again when one of them changes.
class NodeValues {
 public:
  explicit NodeValues(const Node& node) : node_(&node) {}

  // A Resolver. What comes from the environment or a file is a secret, and hidden from then on.
  std::optional<std::string> resolve(std::string_view scheme, const std::string& name);
  // Checks each path that the topology names against the node's limits, and reads its watched files.
  // Throws Error.
  void admit(const topology::Topology& topology);

  // Turns "kept" into a rebuild for each component whose watched files differ from `before`.
  void mark_changes(const NodeValues& before, std::vector<topology::Change>& changes) const;

  bool has_files() const { return !versions_.empty(); }
  // Whether any file has been touched since it was read or this was last asked.
  bool poll();

 private:
  std::string read(const std::string& path, size_t limit);

  const Node* node_;
  std::map<std::string, std::string> versions_;  // by file
  std::map<std::string, uint64_t> checksums_;    // by the option's path
};

}  // namespace rollway::pipeline
