#pragma once

#include <set>
#include <string>
#include <vector>

#include "controller/commands/why/explanation.h"
#include "controller/model/nodes/receiver_index.h"

namespace rollway::commands {

// Follows events from a source through its interceptors, channels and sinks, and on through the nodes that
// those send to. It says what it finds at each step, and keeps what would explain a missing line.
class EventPath {
 public:
  EventPath(const model::Nodes& nodes, const DiagramOf& diagram_of)
      : nodes_(nodes), receivers_(nodes), diagram_of_(diagram_of) {}

  void follow(const model::SourceOnNode& source, size_t depth);

  std::vector<std::string> lines;
  // The blocked hop that is furthest along, which holds up those before it; "" if there is none.
  std::string blockage;
  // Where events were filtered, dropped or dead-lettered.
  std::vector<std::string> leaks;
  // Events that are acknowledged already, and wait on a disk.
  int64_t stored = 0;
  // What holds up some of those, even if new events find another way; or "".
  std::string stored_blockage;
  std::set<std::string> visited_nodes;

 private:
  struct Position;

  void tell_interceptors(const Position& position, const Json& source);
  void tell_losses(const Position& position);
  void tell_channel(const Position& position, const model::Diagram& diagram, const model::Arrow& arrow);
  // These return what holds events up there or beyond, or "".
  std::string tell_sink(const Position& position, const model::Box& sink);
  std::string tell_host(const Position& position, const std::string& address, const Json& host);
  void say(size_t depth, const std::string& sentence);

  const model::Nodes& nodes_;
  const model::ReceiverIndex receivers_;
  const DiagramOf& diagram_of_;
  // The blockage at or beyond each source that has been followed.
  std::map<std::string, std::string> followed_;
};

}  // namespace rollway::commands
