#include "node/channels/dead_letters.h"

#include <algorithm>
#include <set>

#include "node/channels/dead_letter_queue.h"
#include "shared/base/text.h"
#include "shared/log/log.h"

namespace rollway::channels {

DeadLetters::DeadLetters(Node& node) : node_(node) {
  for (const std::string& name : storage::list_named_folders(folder_)) open_queue(name, nullptr);
  sweep();
}

DeadLetters::~DeadLetters() = default;

DeadLetterQueue& DeadLetters::open_queue(const std::string& name, const DeadLetterLabel* label) {
  if (const auto found = queues_.find(name); found != queues_.end()) return *found->second;
  const auto on_change = [this](uint64_t lost) {
    lost_events_ += lost;
    sweep_timer_.start(0ms, [this] { sweep(); });
  };
  auto queue = std::make_unique<DeadLetterQueue>(node_, folder_ + "/" + name, label, replayer_, on_change);
  return *(queues_[name] = std::move(queue));
}

void DeadLetters::put(const DeadLetterOrigin& origin, Rejection rejection, Callback on_safe) {
  if (rejection.batch->events.empty()) {
    if (on_safe) node_.loop.post(std::move(on_safe));
    return;
  }
  // A replayed batch that is rejected again must not wait for the quota that its stored copy occupies.
  const bool is_replayed = std::ranges::any_of(queues_, [&](const auto& named) {
    return named.second->label().topology == origin.topology && named.second->is_replaying(*rejection.batch);
  });
  waiting_.insert(is_replayed ? waiting_.begin() : waiting_.end(),
                  {origin, std::move(rejection), std::move(on_safe), is_replayed});
  store_waiting();
}

void DeadLetters::waive_quota() {
  is_quota_waived_ = true;
  store_waiting();
}

void DeadLetters::store_waiting() {
  for (; !waiting_.empty(); waiting_.pop_front()) {
    auto& [origin, rejection, on_safe, is_exempt] = waiting_.front();
    if (!is_quota_waived_ && !is_exempt && bytes() >= node_.settings.dead_letter_quota) {
      if (!full_since_) log::error("{}", quota_trouble());
      full_since_ = full_since_.value_or(epoch_millis());
      return;
    }
    const auto& [reason, detail, awaits] = rejection.cause;
    const DeadLetterLabel label{origin.topology, origin.channel, origin.source, reason, awaits.value_or("")};
    try {
      open_queue(label.folder_name(), &label).put(std::move(rejection.batch), detail, std::move(on_safe));
    } catch (const Error& error) {
      log::error("dead letters: {}; keeping the events and retrying", error.what());
      return sweep_timer_.start(1s, [this] { sweep(); });
    }
  }
  full_since_.reset();
}

void DeadLetters::sweep() {
  std::erase_if(queues_, [](const auto& named) { return named.second->is_unused(); });
  store_waiting();
}

int64_t DeadLetters::bytes() const {
  int64_t bytes = 0;
  for (const auto& [name, queue] : queues_) bytes += queue->bytes();
  return bytes;
}

std::string DeadLetters::quota_trouble() const {
  return fmt::format(
      "the dead letters have filled their quota of {}, which blocks sources; replay or discard them with "
      "`rollwayd dead-letters`, or raise --dead-letter-quota",
      format_size(node_.settings.dead_letter_quota));
}

std::vector<DeadLetterQueue*> DeadLetters::queues() const {
  std::vector<DeadLetterQueue*> queues;
  for (const auto& [name, queue] : queues_) {
    if (queue->events() > 0) queues.push_back(queue.get());
  }
  return queues;
}

std::vector<std::string> DeadLetters::awaited(const std::string& topology, const std::string& channel) const {
  std::set<std::string> names;
  for (const auto& [name, queue] : queues_) {
    const DeadLetterLabel& label = queue->label();
    if (label.topology != topology || label.channel != channel || queue->is_unused()) continue;
    if (!label.awaits.empty()) names.insert(label.awaits);
  }
  return {names.begin(), names.end()};
}

bool DeadLetters::replay_awaiting(const std::string& topology, const std::string& channel,
                                  const std::string& awaits) {
  const auto matches = [&](const auto& origin) {
    return origin.topology == topology && origin.channel == channel;
  };
  bool is_complete = std::ranges::none_of(waiting_, [&](const Waiting& waiting) {
    return matches(waiting.origin) && waiting.rejection.cause.awaits == awaits;
  });
  for (const auto& [name, queue] : queues_) {
    if (!matches(queue->label()) || queue->label().awaits != awaits) continue;
    if (queue->has_operation() || queue->has_unwritten()) is_complete = false;
    if (queue->has_operation() || queue->events() == 0) continue;
    queue->replay([topology, awaits](uint64_t events, const std::optional<Error>& failure) {
      if (events > 0)
        log::info("{}: replayed {} dead letters that waited for {}", topology, events, quote(awaits));
      if (failure) log::warning("{}: cannot replay dead letters: {}", topology, failure->what());
    });
  }
  return is_complete;
}

// A log runs its jobs in order, so an empty job ends after all earlier writes. A queue may be destroyed
// before that job runs, so `done` is called when the last completion is destroyed, whether it ran or not.
void DeadLetters::close(const Callback& done) {
  const std::shared_ptr<void> pending(nullptr, [done](void*) { done(); });
  for (const auto& [name, queue] : queues_)
    queue->log().run([](storage::SegmentLog&) {}, [pending](const auto&) {});
}

void DeadLetters::report(status::Node& status) const {
  if (queues_.empty() && waiting_.empty() && lost_events_ == 0) return;
  status::DeadLetters& report = status.dead_letters.emplace();
  for (const auto& [name, queue] : queues_) {
    report.events += queue->events();
    if (queue->events() > 0) report.reasons[queue->label().reason] += queue->events();
    queue->write_retry().report(report);
  }
  report.bytes = bytes();
  report.quota = node_.settings.dead_letter_quota;
  report.damaged = lost_events_;
  if (!full_since_) return;
  report.trouble = quota_trouble();
  report.trouble_since = full_since_;
}

}  // namespace rollway::channels
