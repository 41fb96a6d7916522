#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "controller/commands/why/explanation.h"
#include "controller/model/nodes/receiver_index.h"

namespace rollway::commands {

// Follows events from a source through its interceptors, channels and sinks, and on through the nodes that
// those send to. It describes each step, and collects what would explain a missing line.
class EventPath {
 public:
  EventPath(const model::Nodes& nodes, const DiagramOf& diagram_of)
      : nodes_(nodes), receivers_(nodes), diagram_of_(diagram_of) {}

  void follow(const model::SourceOnNode& source, size_t depth);

  // A hop that holds events up, and why.
  using Blockage = std::optional<std::string>;

  std::vector<std::string> lines;
  // The blocked hop that is furthest downstream, and so holds up those before it.
  Blockage blockage;
  // Where events were filtered, dropped or dead-lettered.
  std::vector<std::string> losses;
  // Events that are acknowledged already, and wait on a disk.
  int64_t stored = 0;
  // What holds up some of those, even if new events can go another way.
  Blockage stored_blockage;
  std::set<std::string> visited_nodes;

 private:
  struct Position;

  void describe_interceptors(const Position& at, const status::Source& source);
  void describe_losses(const Position& at);
  void describe_channel(const Position& at, const model::Diagram& diagram, const model::Arrow& arrow);
  // These return what holds events up there or downstream.
  Blockage describe_sink(const Position& at, const model::Box& sink);
  Blockage describe_host(const Position& at, const std::string& address, const status::Host& host);
  void say(size_t depth, const std::string& sentence);

  const model::Nodes& nodes_;
  const model::ReceiverIndex receivers_;
  const DiagramOf& diagram_of_;
  // The blockage at or beyond each source that has been followed.
  std::map<std::string, Blockage> followed_;
};

}  // namespace rollway::commands
