#pragma once

#include <algorithm>

#include "shared/base/random.h"
#include "shared/base/time.h"

namespace rollway {

// Exponential backoff with jitter. The delay starts at `first`, and doubles each time up to `max`.
class Backoff {
 public:
  Backoff(Millis first, Millis max) : first_(first), max_(max) {}

  // The next delay, less up to a quarter, so that nodes which failed together do not retry together.
  Millis next() {
    const Millis delay = next_without_jitter();
    return random_between(delay - delay / 4, delay);
  }
  // For a delay whose exact length an option sets.
  Millis next_without_jitter() { return delay_ = std::min(std::max(2 * delay_, first_), max_); }
  // Call it after a success.
  void reset() { delay_ = 0ms; }
  void set_max(Millis max) { max_ = max; }

 private:
  Millis first_;
  Millis max_;
  Millis delay_ = 0ms;
};

}  // namespace rollway
