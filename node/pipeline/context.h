#pragma once

#include "node/channels/dead_letters.h"
#include "node/pipeline/taps.h"
#include "node/runtime/event_counters.h"

namespace rollway::pipeline {

// What the source, channel and sink runners of one pipeline share. It outlives them.
struct Context {
  Node& node;
  const std::string topology;
  // Call it when room was freed or work has finished, so that whatever waits for that is checked again.
  Callback on_progress;
  // Call it when status has changed in more than its counters.
  Callback on_change;
  channels::DeadLetters& dead_letters = node.resource<channels::DeadLetters>();
  EventCounters counters;
  Taps taps;
  bool is_stopping = false;
  // Whether a draining source waits for sinks to make room. In a stop's second step it no longer does.
  bool waits_for_sinks = true;
};

}  // namespace rollway::pipeline
