#pragma once

#include <map>
#include <memory>
#include <string>

#include "controller/model/nodes/node_watcher.h"
#include "controller/model/versions/document.h"

namespace rollway::model {

using DocumentPtr = std::shared_ptr<const Document>;

// Stored versions, each read and parsed once, for commands that look at the same ones again and again.
class DocumentCache {
 public:
  explicit DocumentCache(fleet::Store& store) : store_(store) {}

  // Without a hash, whatever is stored under that number. Throws as load_version does.
  DocumentPtr get(const std::string& topology, const fleet::VersionRef& version);
  // What the node runs of the topology. Null if it runs none, or that version is gone or unreadable.
  DocumentPtr running_on(const NodeReport& node, const std::string& topology);

 private:
  struct Failure {
    Error error;
    Instant time;
  };

  fleet::Store& store_;
  // By name, version and hash.
  std::map<std::string, DocumentPtr> documents_;
  std::map<std::string, Failure> failures_;
  size_t bytes_ = 0;
};

}  // namespace rollway::model
