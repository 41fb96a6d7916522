#pragma once

#include <map>
#include <string>
#include <vector>

#include "node/runtime/balancer.h"
#include "shared/base/backoff.h"
#include "shared/json/json.h"

namespace rollway::pipeline {

// A sink's recent failures.
struct Health {
  int64_t failures = 0;     // in a row
  Backoff penalty{1s, 1s};  // note_failure() raises the limit to the group's `max_penalty`
  Instant failed_at;
  Instant penalty_until;
};

struct Candidate {
  bool is_ready = false;
  bool has_trouble = false;
  Health health;
};

// Applies a sink group's options: which of a channel's sinks gets the next batch, and how long a failed one
// is left unused. Sinks in no group take turns, with no penalty and no timeout. It does no I/O.
class SinkSelector {
 public:
  using Rank = std::pair<int64_t, int64_t>;  // the priority, then minus the position in the group

  // Applies even without a penalty, so that a sink that fails at once cannot cause a busy loop.
  static constexpr Millis kMinRetryDelay = 20ms;

  // `group` is a sink group of a topology, or null.
  explicit SinkSelector(const Json& group = {});

  // Higher is preferred.
  Rank rank(const std::string& sink) const { return ranks_.contains(sink) ? ranks_.at(sink) : Rank(); }
  // How long a member may go without acknowledging. It doubles with each of the `timeouts` before it: if one
  // member after another times out, the fault is downstream of them all, and failover only makes duplicates.
  std::optional<Millis> timeout(size_t timeouts) const;

  void note_failure(Health& health, Instant at) const;
  // `candidates` are in order of rank, highest first. Returns an index, or nullopt to wait.
  std::optional<size_t> choose(std::span<const Candidate> candidates, Instant at);
  // The chosen sink was given a batch.
  void note_sent(size_t index) { balancer_.note_sent(index); }

 private:
  std::map<std::string, Rank> ranks_;
  std::optional<Millis> timeout_;
  std::optional<int64_t> failures_for_penalty_;  // nullopt if there are no penalties
  Millis max_penalty_{};
  Balancer balancer_{Balancer::Strategy::kRoundRobin};
  std::vector<Balancer::Member> members_;  // reused, to save an allocation for each batch
};

}  // namespace rollway::pipeline
