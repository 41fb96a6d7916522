#pragma once

#include <optional>
#include <string>
#include <vector>

#include "shared/topology/topology.h"

namespace rollway::model {

struct Box {
  // The last two are for the diagram of a whole fleet.
  enum class Kind { kSource, kChannel, kSink, kTopology, kDestination };
  friend constexpr auto enum_names(Kind) {
    return std::array{"source", "channel", "sink", "topology", "destination"};
  }

  std::string id;  // "sources.app"
  Kind kind = Kind::kSource;
  std::string name;
  std::string type;
  std::string detail;              // what it reads, holds or writes to
  std::vector<std::string> steps;  // a source's interceptors
  std::optional<size_t> column;    // from lay_out()
  std::optional<double> row;
  ROLLWAY_RECORD((id, kind, name, type), (detail, steps, column, row))
};

struct Arrow {
  std::string from;
  std::string to;
  std::string label;  // which events go this way, if not all
  bool optional = false;
  std::vector<double> via;  // from lay_out()
  ROLLWAY_RECORD((from, to), (label, optional, via))
};

// Every arrow's ends are among the boxes.
struct Diagram {
  std::vector<Box> boxes;
  std::vector<Arrow> arrows;
  ROLLWAY_RECORD((boxes, arrows), ())
};

// Sources, then channels, then sinks. A sink group shows as the labels of its channel's arrows.
Diagram diagram_of(const topology::Topology& topology);

// What a source reads, a channel holds or a sink writes to, from its normalised options. It goes by the
// options' conventional names, so it serves every type, and shows a ${...} reference as written.
std::string detail_of(const Json& options);

}  // namespace rollway::model
