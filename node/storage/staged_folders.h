#pragma once

#include <map>
#include <string>

#include "node/runtime/node.h"

namespace rollway::storage {

// The folders in which sinks stage events before they upload them. One that an earlier run left is trouble
// until a sink of its name claims it, because only a topology says where its events go.
class StagedFolders : public Resource {
 public:
  // Lists the folders.
  explicit StagedFolders(Node& node);

  // The path of that sink's folder, which need not exist.
  std::string claim(const std::string& topology, const std::string& sink);

  void report(status::Node& status) const override;

 private:
  const std::string root_;
  std::map<std::pair<std::string, std::string>, uint64_t> unclaimed_;  // bytes, by topology and sink
};

}  // namespace rollway::storage
