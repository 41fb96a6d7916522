#pragma once

#include <cstdint>
#include <string>

#include "node/pipeline/taps.h"
#include "node/runtime/event_counters.h"
#include "node/runtime/node.h"

namespace rollway::pipeline {

// What the parts of one topology's running graph have in common. It outlives them.
struct Context {
  Node& node;
  const std::string topology;
  EventCounters counters;
  // Something was freed or finished: whoever waits for room, or for a part to empty, should look again.
  Callback on_progress;
  // Status changed in more than its counters.
  Callback on_change;
  Taps taps;
  bool is_stopping = false;
};

}  // namespace rollway::pipeline
