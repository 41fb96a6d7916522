#pragma once

#include "node/runtime/loop.h"

namespace rollway {

// Decides when acknowledged progress is written to the page cache, where it survives `kill -9`.
//
// The write follows a request within 50 ms, so a position and a cursor together are at most 100 ms behind.
// A request that comes long enough after the last write is served in the same turn of the loop, so steady
// traffic causes no extra wake-up, and an idle node has none at all.
class CheckpointTimer {
 public:
  // `write` runs on the loop, never from inside a call. It must not destroy the timer.
  CheckpointTimer(Loop& loop, Callback write)
      : write_(std::move(write)), timer_(loop), soon_(loop, [this] { fire(); }) {}

  void request();

 private:
  void fire();

  Callback write_;
  Instant not_before_;
  Timer timer_;
  DeferredCall soon_;
};

}  // namespace rollway
