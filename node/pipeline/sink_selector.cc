#include "node/pipeline/sink_selector.h"

#include <algorithm>
#include <vector>

namespace rollway::pipeline {
namespace {

constexpr Millis kFirstPenalty = 1s;

bool can_take(const Candidate& candidate, Instant at) {
  return candidate.is_ready && at >= candidate.health.failed_at + SinkSelector::kPause;
}

}  // namespace

SinkSelector::SinkSelector(Json group)
    : group_(std::move(group)),
      is_failover_(group_["type"].text() == "failover"),
      is_random_(group_["selector"].text() == "random"),
      random_(is_random_ ? std::random_device()() : 1) {}

int64_t SinkSelector::rank(const std::string& sink) const {
  // Priorities lie within a million of zero, and a topology has room for fewer than a million sinks.
  constexpr int64_t kStep = int64_t{1} << 21;
  const std::vector<std::string> sinks = group_["sinks"].texts();
  const int64_t place = std::find(sinks.begin(), sinks.end(), sink) - sinks.begin();
  const Json& priority = group_["priority"][sink];
  return (priority.is_null() ? -kStep : priority.integer()) * kStep - place;
}

std::optional<Millis> SinkSelector::timeout(size_t silences) const {
  constexpr size_t kMaxDoublings = 6;
  if (group_.is_null()) return std::nullopt;
  return group_["timeout"].millis() * (1 << std::min(silences, kMaxDoublings));
}

void SinkSelector::note_failure(Health& health, Instant at) const {
  health.failed_at = at;
  ++health.failures;
  if (is_failover_ ? health.failures < group_["failures"].integer() : !group_["backoff"].flag()) return;
  health.penalty = std::min(std::max(kFirstPenalty, 2 * health.penalty), group_["max_penalty"].millis());
  health.rests_until = at + health.penalty;
}

bool SinkSelector::is_fit(const Candidate& candidate, Instant at) {
  // Some sinks learn that their trouble is over only by being tried.
  return at >= candidate.health.rests_until && (candidate.is_ready || !candidate.has_trouble);
}

std::optional<size_t> SinkSelector::choose(std::span<const Candidate> candidates, Instant at) {
  // A resting sink is better than none.
  const bool only_fit = std::any_of(candidates.begin(), candidates.end(),
                                    [at](const Candidate& candidate) { return is_fit(candidate, at); });
  return is_failover_ ? best(candidates, at, only_fit) : any(candidates, at, only_fit);
}

std::optional<size_t> SinkSelector::best(std::span<const Candidate> candidates, Instant at,
                                         bool only_fit) const {
  std::optional<size_t> found;
  for (size_t i = 0; i < candidates.size(); ++i) {
    const bool counts = only_fit ? is_fit(candidates[i], at) : can_take(candidates[i], at);
    if (counts && (!found || candidates[i].rank > candidates[*found].rank)) found = i;
  }
  // The best sink being busy is no reason to use a worse one.
  return found && can_take(candidates[*found], at) ? found : std::nullopt;
}

std::optional<size_t> SinkSelector::any(std::span<const Candidate> candidates, Instant at, bool only_fit) {
  std::optional<size_t> found;
  size_t seen = 0;
  for (size_t step = 0; step < candidates.size(); ++step) {
    const size_t i = (next_ + step) % candidates.size();
    if (!can_take(candidates[i], at) || (only_fit && !is_fit(candidates[i], at))) continue;
    if (!is_random_) return i;
    if (random_() % ++seen == 0) found = i;
  }
  return found;
}

}  // namespace rollway::pipeline
