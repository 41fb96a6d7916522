#pragma once

#include <map>
#include <string>

#include "controller/survey/survey.h"
#include "controller/versions/document.h"

namespace rollway::fleet {

// The version of a topology that a node says it runs; none if it runs none.
Edition running_edition(const NodeReport& node, const std::string& topology);

// Stored versions, each read and parsed once, for commands that look at the same ones again and again.
class DocumentCache {
 public:
  explicit DocumentCache(Store& store) : store_(store) {}

  // It lasts until the next call. Throws as load_version does.
  const Document& get(const std::string& topology, const Edition& edition);

 private:
  struct Failure {
    Error error;
    Instant time;
  };

  Store& store_;
  // By name, version and hash.
  std::map<std::string, Document> documents_;
  std::map<std::string, Failure> failures_;
  size_t bytes_ = 0;
};

}  // namespace rollway::fleet
