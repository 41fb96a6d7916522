#include "node/sinks/kafka/awaited_topics.h"

#include <algorithm>

namespace rollway::sinks::kafka {
namespace {

constexpr Millis kPollInterval = 2s;

}  // namespace

void AwaitedTopics::start() {
  // Their topics may have appeared while no sink was polling.
  for (const std::string& awaits : port_.awaited()) {
    if (const auto bucket = TopicTable::bucket_in(awaits)) rejected_at_[*bucket] = Instant::min();
  }
  poll();
}

void AwaitedTopics::expect(const std::string& awaits, Instant at) {
  if (const auto bucket = TopicTable::bucket_in(awaits)) {
    Instant& earliest = rejected_at_.try_emplace(*bucket, at).first->second;
    earliest = std::min(earliest, at);
  }
  expects_letters_ = true;
  poll_soon();
}

void AwaitedTopics::poll_soon() {
  if (!timer_.is_pending() && !is_polling_) timer_.start(kPollInterval, [this] { poll(); });
}

void AwaitedTopics::poll() {
  const std::vector<std::string> awaited = port_.awaited();
  if (awaited.empty()) {
    // The letters may not be stored yet.
    if (std::exchange(expects_letters_, false)) poll_soon();
    return;
  }
  if (!producer_.connection().is_reachable()) return poll_soon();
  std::vector<std::string> topics;
  for (const std::string& awaits : awaited) {
    if (const auto bucket = TopicTable::bucket_in(awaits)) {
      replay_bucket_if_grown(*bucket, awaits);
    } else {
      topics.push_back(awaits);
    }
  }
  if (topics.size() < awaited.size()) producer_.refresh_list();
  is_polling_ = true;
  producer_.reopen(std::move(topics), lifetime_.guard([this](const std::vector<std::string>& reopened) {
    is_polling_ = false;
    for (const std::string& topic : reopened) port_.replay_awaiting(topic);
    poll_soon();
  }));
}

// A bucket does not record its topics. So all its dead letters are replayed, and most are rejected again.
void AwaitedTopics::replay_bucket_if_grown(size_t bucket, const std::string& awaits) {
  Instant& earliest = rejected_at_.try_emplace(bucket, Instant::min()).first->second;
  if (earliest < producer_.topics().grown_at(bucket) && port_.replay_awaiting(awaits)) earliest = now();
}

}  // namespace rollway::sinks::kafka
