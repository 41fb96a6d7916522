#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <random>
#include <span>
#include <string>

#include "shared/base/time.h"
#include "shared/json/json.h"

namespace rollway::pipeline {

// A sink's recent record, as its group sees it.
struct Health {
  int64_t failures = 0;  // in a row
  Millis penalty = 0ms;
  Instant failed_at;
  Instant rests_until;
};

struct Candidate {
  int64_t rank = 0;
  bool is_ready = false;
  bool has_trouble = false;
  Health health;
};

// Decides which of a channel's sinks gets the next batch, and how long a failed one rests. It does no I/O.
class SinkSelector {
 public:
  // Even a sink that does not rest is left alone this long, so that one that fails at once cannot spin.
  static constexpr Millis kPause = 20ms;

  // `group` is a sink group's normalised options, or null for sinks in no group.
  explicit SinkSelector(Json group = {});

  // Higher is better.
  int64_t rank(const std::string& sink) const;
  // How long a member may go without acknowledging. A sink in no group may for ever.
  // When one member after another is silent, the fault lies behind them all and each move only makes
  // repeats, so it doubles with the `silences` before it.
  std::optional<Millis> timeout(size_t silences) const;

  void note_failure(Health& health, Instant at) const;
  // Whether it can be expected to take a batch, now or when it is less busy.
  static bool is_fit(const Candidate& candidate, Instant at);
  // An index into `candidates`, or nullopt to wait.
  std::optional<size_t> choose(std::span<const Candidate> candidates, Instant at);
  // The chosen sink was given a batch.
  void note_sent(size_t index) { next_ = index + 1; }

 private:
  std::optional<size_t> best(std::span<const Candidate> candidates, Instant at, bool only_fit) const;
  std::optional<size_t> any(std::span<const Candidate> candidates, Instant at, bool only_fit);

  Json group_;
  bool is_failover_;
  bool is_random_;
  size_t next_ = 0;
  std::minstd_rand random_;
};

}  // namespace rollway::pipeline
