#include "node/sinks/kafka/awaited_topics.h"

#include <algorithm>

namespace rollway::sinks::kafka {
namespace {

constexpr Millis kPollInterval = 2s;

}  // namespace

AwaitedTopics::AwaitedTopics(Node& node, Producer& producer, std::string topology, std::string channel)
    : dead_letters_(node.resource<channels::DeadLetters>()),
      producer_(producer),
      topology_(std::move(topology)),
      channel_(std::move(channel)),
      timer_(node.loop) {}

void AwaitedTopics::start() {
  // Their topics may have appeared while nobody looked.
  for (const std::string& awaits : dead_letters_.awaited(topology_, channel_)) {
    if (const std::optional<size_t> bucket = TopicTable::bucket_in(awaits))
      rejected_at_[*bucket] = Instant::min();
  }
  poll();
}

void AwaitedTopics::expect(const std::string& awaits, Instant at) {
  if (const std::optional<size_t> bucket = TopicTable::bucket_in(awaits)) {
    Instant& earliest = rejected_at_.try_emplace(*bucket, at).first->second;
    earliest = std::min(earliest, at);
  }
  expects_letters_ = true;
  poll_soon();
}

void AwaitedTopics::poll_soon() {
  if (!timer_.is_pending() && !is_asking_) timer_.start(kPollInterval, [this] { poll(); });
}

void AwaitedTopics::poll() {
  const std::vector<std::string> awaited = dead_letters_.awaited(topology_, channel_);
  if (awaited.empty()) {
    // The letters may not be stored yet.
    if (std::exchange(expects_letters_, false)) poll_soon();
    return;
  }
  if (!producer_.is_reachable()) return poll_soon();
  std::vector<std::string> topics;
  for (const std::string& awaits : awaited) {
    if (const std::optional<size_t> bucket = TopicTable::bucket_in(awaits)) {
      replay_bucket_if_grown(*bucket, awaits);
    } else {
      topics.push_back(awaits);
    }
  }
  if (topics.size() < awaited.size()) producer_.refresh_list();
  is_asking_ = true;
  producer_.reopen(std::move(topics), lifetime_.guard([this](const std::vector<std::string>& reopened) {
    is_asking_ = false;
    for (const std::string& topic : reopened) dead_letters_.release(topology_, channel_, topic);
    poll_soon();
  }));
}

// The letters do not say which topics they await, so all are replayed, and most come back.
void AwaitedTopics::replay_bucket_if_grown(size_t bucket, const std::string& awaits) {
  Instant& earliest = rejected_at_.try_emplace(bucket, Instant::min()).first->second;
  if (earliest < producer_.topics().grown_at(bucket) && dead_letters_.release(topology_, channel_, awaits))
    earliest = now();
}

}  // namespace rollway::sinks::kafka
