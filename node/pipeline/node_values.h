#pragma once

#include <map>

#include "node/runtime/node.h"
#include "shared/topology/diff.h"

namespace rollway::pipeline {

// What one load of a topology reads from the node: labels, variables, secrets and certificates.
// It remembers the files, so that the topology can be loaded again when one of them changes.
class NodeValues {
 public:
  explicit NodeValues(const Node& node) : node_(&node) {}

  // A topology::Resolver. A value from the environment or a file is a secret, and is redacted from then on.
  std::optional<std::string> resolve(std::string_view scheme, const std::string& name);
  // Checks the topology's paths against the node's permissions, and reads its watched files. Throws Error.
  void check_files(const topology::Topology& topology);

  // Marks a component as rewired or replaced if one of its watched files differs from `before`.
  void mark_changes(const NodeValues& before, std::vector<topology::Change>& changes) const;

  bool has_files() const { return !versions_.empty(); }
  // Whether any file has been modified since it was read or last polled.
  bool poll();

 private:
  std::string read(const std::string& path, size_t limit);

  const Node* node_;
  std::map<std::string, std::string> versions_;  // file_version(), by file
  std::map<std::string, uint64_t> checksums_;    // of the watched files, by the option's path
};

}  // namespace rollway::pipeline
