#pragma once

#include <functional>
#include <string>
#include <vector>

#include "controller/model/diagrams/diagram.h"
#include "controller/model/nodes/node_watcher.h"

namespace rollway::commands {

// The diagram of the version of a topology that a node runs.
using DiagramOf = std::function<model::Diagram(const model::NodeReport& node, const std::string& topology)>;

// What becomes of a file's lines.
struct Explanation {
  // The first that holds for any source: "blocked", "unreadable", "under_way", "delivered", "skipped",
  // "excluded" or "unmatched".
  std::string verdict;
  std::string summary;
  // Sentences, indented by how far along the way they are.
  std::vector<std::string> lines;
  // The nodes further along the way, whose status the story rests on too.
  std::vector<std::string> receivers;
};

// `readers` is the node's own answer about the file: Engine::explain's list.
Explanation explain_file(const model::Nodes& nodes, const model::NodeReport& node, const Json& readers,
                         const DiagramOf& diagram_of);

}  // namespace rollway::commands
