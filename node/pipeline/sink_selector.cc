#include "node/pipeline/sink_selector.h"

#include "shared/catalog/sink_groups.h"

namespace rollway::pipeline {

SinkSelector::SinkSelector(const Json& group) {
  if (group.is_null()) return;
  const auto options = topology::read_options<catalog::SinkGroupOptions>(group);
  timeout_ = options.timeout;
  max_penalty_ = options.max_penalty;
  int64_t position = 0;
  for (const std::string& sink : options.sinks) ranks_[sink] = {INT64_MIN, position--};

  if (const auto failover = topology::read_options_if<catalog::FailoverOptions>(group)) {
    balancer_ = Balancer(Balancer::Strategy::kFailover);
    failures_for_penalty_ = failover->failures;
    for (const auto& [sink, priority] : failover->priority) ranks_[sink].first = priority;
  } else if (const auto balance = topology::read_options_if<catalog::LoadBalanceOptions>(group)) {
    using enum catalog::LoadBalanceOptions::Selector;
    if (balance->selector == kRandom) balancer_ = Balancer(Balancer::Strategy::kRandom);
    if (balance->backoff) failures_for_penalty_ = 1;
  }
}

std::optional<Millis> SinkSelector::timeout(size_t timeouts) const {
  constexpr size_t kMaxDoublings = 6;
  if (!timeout_) return std::nullopt;
  return *timeout_ * (1 << std::min(timeouts, kMaxDoublings));
}

void SinkSelector::note_failure(Health& health, Instant at) const {
  health.failed_at = at;
  ++health.failures;
  if (!failures_for_penalty_ || health.failures < *failures_for_penalty_) return;
  health.penalty.set_max(max_penalty_);
  health.penalty_until = at + health.penalty.next_without_jitter();
}

std::optional<size_t> SinkSelector::choose(std::span<const Candidate> candidates, Instant at) {
  members_.clear();
  for (const auto& [is_ready, has_trouble, health] : candidates) {
    // A ready sink counts as healthy despite its trouble: some sinks recover only by being sent a batch.
    members_.push_back({.is_ready = is_ready && at >= health.failed_at + kMinRetryDelay,
                        .is_healthy = at >= health.penalty_until && (is_ready || !has_trouble)});
  }
  return balancer_.choose(members_);
}

}  // namespace rollway::pipeline
