#pragma once

#include <string>
#include <vector>

#include "controller/model/nodes/meter.h"

namespace rollway::commands {

// What `top` shows at one moment.
struct Frame {
  // A topology on a node, or with no node the topology's sum.
  struct Row {
    std::string node;
    std::string topology;
    model::Load load;
    int64_t count = 1;  // of nodes
    int64_t version = 0;
    int64_t heard_at = 0;
    std::vector<std::string> troubles;
  };

  // Of the serving nodes among `ids`, and of one topology or with "" of all. `order` is one of orders().
  static Frame take(const model::Nodes& nodes, const model::Meter& meter, const std::vector<std::string>& ids,
                    const std::string& topology, const std::string& order);
  static std::vector<std::string> orders();

  Json to_json() const;
  // It leaves out the last nodes if it would be longer than `max_lines`.
  std::vector<std::string> lines(size_t max_lines) const;

  int64_t at = 0;
  size_t live = 0;
  size_t offline = 0;
  std::vector<Row> topologies;
  std::vector<Row> rows;
};

}  // namespace rollway::commands
