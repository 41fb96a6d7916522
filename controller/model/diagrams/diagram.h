#pragma once

#include <string>
#include <vector>

#include "shared/topology/topology.h"

namespace rollway::model {

struct Box {
  std::string id;    // "sources.app"
  std::string kind;  // "source", "channel" or "sink"; a diagram of something else has its own
  std::string name;
  std::string type;
  std::string detail;              // what it reads, holds or writes to
  std::vector<std::string> steps;  // a source's interceptors
};

struct Arrow {
  std::string from;
  std::string to;
  std::string label;  // which events go this way, if not all
  bool is_optional = false;
};

// Boxes and the arrows between them. Every arrow's ends are among the boxes.
struct Diagram {
  std::vector<Box> boxes;
  std::vector<Arrow> arrows;

  // {"boxes": [...], "arrows": [...]}, in the same order.
  Json to_json() const;
};

// Sources, then channels, then sinks. A sink group shows as the labels of its channel's arrows.
Diagram diagram_of(const topology::Topology& topology);

// What a source reads, a channel holds or a sink writes to, from its normalised options.
std::string detail_of(const Json& options);

}  // namespace rollway::model
