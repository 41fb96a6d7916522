#include "node/runtime/checkpoint_timer.h"

#include <algorithm>

namespace rollway {
namespace {

constexpr Millis kMinInterval = 20ms;
constexpr Millis kMaxInterval = 60ms;
// Between those limits, writing takes one part in this many of the time.
constexpr int kIntervalPerCost = 1000;
// How long the timer leaves for the next request to start the write instead.
constexpr Millis kSlack = 20ms;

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
  const Instant start = now();
  write_();
  const auto interval = std::chrono::floor<Millis>(kIntervalPerCost * (now() - start));
  not_before_ = start + std::clamp(interval, kMinInterval, kMaxInterval);
}

}  // namespace rollway
