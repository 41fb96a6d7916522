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
  // With several sources, the verdict is the first of these that holds for any.
  enum class Verdict { kBlocked, kUnreadable, kUnderWay, kDelivered, kSkipped, kExcluded, kUnmatched };
  friend constexpr auto enum_names(Verdict) {
    return std::array{"blocked", "unreadable", "under_way", "delivered", "skipped", "excluded", "unmatched"};
  }

  Verdict verdict = Verdict::kUnmatched;
  std::string summary;
  // Sentences, indented by how far downstream they are.
  std::vector<std::string> lines;
  // The downstream nodes, whose statuses it uses too.
  std::vector<std::string> receivers;
};

// `readers` is the node's own answer about the file: Engine::explain's list.
Explanation explain_file(const model::Nodes& nodes, const model::NodeReport& node,
                         const std::vector<status::FileReader>& readers, const DiagramOf& diagram_of);

}  // namespace rollway::commands
