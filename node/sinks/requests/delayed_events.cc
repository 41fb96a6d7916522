#include "node/sinks/requests/delayed_events.h"

namespace rollway::sinks::requests {
namespace {

// How long a block may last in memory: in any case, and while it stops the channel.
constexpr Millis kMaxBlockTime = 1min;
constexpr Millis kMaxHoldUpTime = 5s;
// Dead letters that are on their way to the disk would miss a replay that began at once.
constexpr Millis kReplayDelay = 1s;

}  // namespace

bool should_give_up(const BlockFacts& facts) {
  if (facts.is_topic_awaited) return true;
  const bool is_old = facts.age >= kMaxBlockTime;
  if (!facts.have_others_passed) return !facts.may_be_general && facts.holds_up_channel && is_old;
  return is_old || facts.is_stopping ||
         (facts.holds_up_channel && (facts.age >= kMaxHoldUpTime || facts.were_others_given_up));
}

DelayedEvents::DelayedEvents(Loop& loop, SinkPort& port, OpenDeliveries& deliveries, Millis max_backoff,
                             std::function<void(Slices)> on_due)
    : port_(port),
      deliveries_(deliveries),
      on_due_(std::move(on_due)),
      backoff_(100ms, max_backoff),
      timer_(loop),
      replay_timer_(loop) {}

void DelayedEvents::start() {
  for (std::string& topic : port_.awaited()) awaited_.insert(std::move(topic));
}

void DelayedEvents::add(Judged events, uint64_t delivered_before) {
  const bool is_first_time = !events.slice.delay;
  if (is_first_time) events.slice.delay = {now(), delivered_before};
  const Instant earliest = now() + events.verdict.retry_after.value_or(0ms);
  events_.push_back(std::move(events));
  if (!timer_.is_pending()) {
    if (is_first_time) backoff_.reset();
    due_at_ = now() + backoff_.next();
  } else if (earliest <= due_at_) {
    return;
  }
  due_at_ = std::max(due_at_, earliest);
  timer_.start(-since(due_at_), [this] { on_due_(take_all()); });
}

Slices DelayedEvents::take_all() {
  timer_.cancel();
  Slices slices;
  for (Judged& events : std::exchange(events_, {})) slices.push_back(std::move(events.slice));
  return slices;
}

void DelayedEvents::give_up_blocked(bool holds_up_channel, bool is_stopping) {
  std::erase_if(events_, [&](const Judged& events) {
    const auto& [slice, verdict, topic] = events;
    if (!topic || !should_give_up({.age = since(slice.delay->since),
                                   .may_be_general = verdict.may_be_general,
                                   .have_others_passed = deliveries_.delivered() > slice.delay->delivered,
                                   .holds_up_channel = holds_up_channel,
                                   .is_topic_awaited = awaited_.contains(*topic),
                                   .were_others_given_up = gave_up_at_ && since(*gave_up_at_) < kMaxBlockTime,
                                   .is_stopping = is_stopping})) {
      return false;
    }
    gave_up_at_ = now();
    if (awaited_.size() < kMaxAwaited) awaited_.insert(*topic);
    deliveries_.reject(slice,
                       {verdict.reason, verdict.detail, awaited_.contains(*topic) ? topic : std::nullopt});
    return true;
  });
  if (events_.empty()) timer_.cancel();
}

void DelayedEvents::note_delivered(const std::set<std::string>& topics) {
  for (const std::string& topic : topics) {
    if (awaited_.erase(topic) > 0) to_replay_.insert(topic);
  }
  if (!to_replay_.empty() && !replay_timer_.is_pending())
    replay_timer_.start(kReplayDelay, [this] { replay(); });
}

void DelayedEvents::replay() {
  std::erase_if(to_replay_, [this](const auto& topic) {
    return awaited_.contains(topic) || port_.replay_awaiting(topic);
  });
  note_delivered({});
}

}  // namespace rollway::sinks::requests
