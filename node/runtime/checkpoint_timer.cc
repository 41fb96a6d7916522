#include "node/runtime/checkpoint_timer.h"

namespace rollway {
namespace {

constexpr Millis kMinInterval = 40ms;
// The timer fires this much late, so that under steady traffic a request starts the write before it does.
constexpr Millis kSlack = 10ms;

}  // namespace

void CheckpointTimer::request() {
  if (soon_.is_scheduled()) return;
  const Instant time = now();
  if (time >= not_before_) {
    soon_.schedule();
  } else if (!timer_.is_pending()) {
    timer_.start(std::chrono::floor<Millis>(not_before_ - time) + kSlack, [this] { fire(); });
  }
}

void CheckpointTimer::fire() {
  timer_.cancel();
  not_before_ = now() + kMinInterval;
  write_();
}

}  // namespace rollway
