#pragma once

#include <algorithm>

#include "shared/base/random.h"
#include "shared/base/time.h"

namespace rollway {

// Exponential backoff with jitter. The limit starts at `first`, and doubles after each delay up to `max`.
// Each delay is shortened by up to a quarter, so that nodes which failed together do not retry together.
class Backoff {
 public:
  Backoff(Millis first, Millis max) : first_(first), max_(max) {}

  // The delay before the next attempt.
  Millis next() {
    limit_ = std::min(std::max(2 * limit_, first_), max_);
    return random_between(limit_ - limit_ / 4, limit_);
  }
  // Call it after a success.
  void reset() { limit_ = 0ms; }
  void set_max(Millis max) { max_ = max; }

 private:
  Millis first_;
  Millis max_;
  Millis limit_ = 0ms;
};

}  // namespace rollway
