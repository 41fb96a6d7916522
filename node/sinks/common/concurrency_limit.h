#pragma once

#include <cstddef>
#include <optional>

#include "shared/base/time.h"

namespace rollway::sinks {

// Decides how many requests a sink may have in flight. It does no I/O, and reads no clock.
//
// It starts at one. It adds one while work waits and the server answers about as fast as at its best, takes
// one away when answers take twice as long, and halves when the server is busy or fails. It changes at most
// once for each round trip: requests that were sent before a change say nothing about it.
class ConcurrencyLimit {
 public:
  // How long it does not grow after the server was busy.
  static constexpr Millis kHoldTime = 5s;
  // How long the best time counts, since a server or a route may become slower for good.
  static constexpr Millis kMaxBestAge = 60s;

  // It does not grow for a server that answers within `near`, so that requests to that one keep their order.
  ConcurrencyLimit(size_t max, Millis near) : max_(max), near_(near) {}

  size_t value() const { return value_; }

  // `is_limiting`: another request would be in flight now, but for this limit.
  void note_success(Instant sent_at, Instant at, size_t bytes, bool is_limiting);
  void note_overload(Instant sent_at, Instant at);

 private:
  const size_t max_;
  const Millis near_;
  size_t value_ = 1;
  Instant changed_at_;
  Instant grows_from_;
  // Smoothed times of requests, in seconds, with their sizes allowed for.
  std::optional<double> recent_;
  std::optional<double> best_;
  Instant best_at_;
};

}  // namespace rollway::sinks
