#include "node/runtime/checkpoint_timer.h"

namespace rollway {
namespace {

constexpr Millis kMinInterval = 40ms;
// How long the timer leaves for the next request to start the write instead.
constexpr Millis kSlack = 10ms;

}  // namespace

void CheckpointTimer::request() {
  if (is_posted_) return;
  const Instant time = now();
  if (time >= not_before_) {
    is_posted_ = true;
    loop_.post(lifetime_.guard([this] { fire(); }));
  } else if (!timer_.is_pending()) {
    timer_.start(std::chrono::floor<Millis>(not_before_ - time) + kSlack, [this] { fire(); });
  }
}

void CheckpointTimer::fire() {
  is_posted_ = false;
  timer_.cancel();
  not_before_ = now() + kMinInterval;
  write_();
}

}  // namespace rollway
