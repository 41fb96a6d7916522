#include "node/channels/dead_letters.h"

#include <algorithm>
#include <set>

#include "node/channels/dead_letter_queue.h"
#include "shared/base/text.h"
#include "shared/log/log.h"

namespace rollway::channels {

DeadLetters::DeadLetters(Node& node)
    : node_(node), folder_(node.settings.data_dir + "/dead-letters"), review_timer_(node.loop) {
  for (const std::string& name : storage::list_named_folders(folder_)) open_queue(name, nullptr);
  review();
}

DeadLetters::~DeadLetters() = default;

DeadLetterQueue& DeadLetters::open_queue(const std::string& name, const QueueLabel* label) {
  if (const auto found = queues_.find(name); found != queues_.end()) return *found->second;
  auto queue = std::make_unique<DeadLetterQueue>(node_, folder_ + "/" + name, label, [this](uint64_t lost) {
    lost_events_ += lost;
    review_timer_.start(0ms, [this] { review(); });
  });
  queue->set_replayer(replayer_);
  return *(queues_[name] = std::move(queue));
}

void DeadLetters::set_replayer(Replayer replayer) {
  replayer_ = std::move(replayer);
  for (const auto& [name, queue] : queues_) queue->set_replayer(replayer_);
}

void DeadLetters::put(const LetterOrigin& origin, Rejection rejection, Callback on_safe) {
  if (rejection.batch->events.empty()) {
    if (on_safe) node_.loop.post(std::move(on_safe));
    return;
  }
  // A replayed letter that comes back must not wait for the room that it takes itself.
  const bool has_come_back = std::any_of(queues_.begin(), queues_.end(), [&](const auto& named) {
    return named.second->label().origin.topology == origin.topology &&
           named.second->is_replaying(*rejection.batch);
  });
  waiting_.insert(has_come_back ? waiting_.begin() : waiting_.end(),
                  {origin, std::move(rejection), std::move(on_safe), has_come_back});
  admit();
}

void DeadLetters::waive_quota() {
  is_quota_waived_ = true;
  admit();
}

void DeadLetters::admit() {
  const int64_t quota = node_.settings.dead_letter_quota;
  while (!waiting_.empty() &&
         (is_quota_waived_ || waiting_.front().is_exempt || static_cast<int64_t>(bytes()) < quota)) {
    Waiting& letter = waiting_.front();
    const QueueLabel label{letter.origin, letter.rejection.cause.reason,
                           letter.rejection.cause.awaits.value_or("")};
    try {
      open_queue(label.folder_name(), &label)
          .put(std::move(letter.rejection.batch), letter.rejection.cause.detail, std::move(letter.on_safe));
    } catch (const Error& error) {
      log::error("dead letters: {}; it keeps its events and tries again", error.what());
      return review_timer_.start(1s, [this] { review(); });
    }
    waiting_.pop_front();
  }
  if (waiting_.empty()) {
    full_since_ = 0;
  } else if (full_since_ == 0) {
    full_since_ = epoch_millis();
    log::error("{}", quota_trouble());
  }
}

void DeadLetters::review() {
  std::erase_if(queues_, [](const auto& named) { return named.second->is_unused(); });
  admit();
}

uint64_t DeadLetters::bytes() const {
  uint64_t bytes = 0;
  for (const auto& [name, queue] : queues_) bytes += queue->bytes();
  return bytes;
}

std::string DeadLetters::quota_trouble() const {
  return fmt::format(
      "the dead letters have filled their quota of {}, which holds up sources; replay or discard them with "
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
    const QueueLabel& label = queue->label();
    if (label.origin.topology != topology || label.origin.channel != channel || queue->is_unused()) continue;
    if (!label.awaits.empty()) names.insert(label.awaits);
  }
  return {names.begin(), names.end()};
}

bool DeadLetters::release(const std::string& topology, const std::string& channel,
                          const std::string& awaits) {
  // A source's letters have no channel, and name their source in `awaits`.
  const auto is_from_there = [&](const LetterOrigin& origin) {
    return origin.topology == topology && origin.channel == channel;
  };
  bool has_all = std::none_of(waiting_.begin(), waiting_.end(), [&](const Waiting& letter) {
    return is_from_there(letter.origin) && letter.rejection.cause.awaits == awaits;
  });
  for (const auto& [name, queue] : queues_) {
    if (!is_from_there(queue->label().origin) || queue->label().awaits != awaits) continue;
    if (queue->is_clearing() || queue->has_unwritten()) has_all = false;
    if (queue->is_clearing() || queue->events() == 0) continue;
    queue->replay([topology, awaits](uint64_t events, const std::optional<Error>& failure) {
      if (events > 0)
        log::info("{}: replayed {} dead letters that waited for {}", topology, events, quote(awaits));
      if (failure) log::warning("{}: cannot replay dead letters: {}", topology, failure->what());
    });
  }
  return has_all;
}

// Whatever was asked of a shelf before is done when a job behind it is.
void DeadLetters::close(const Callback& done) {
  // A shelf may go before its job has run, so it is letting go of the last copy that counts.
  const std::shared_ptr<void> last(nullptr, [done](void*) { done(); });
  for (const auto& [name, queue] : queues_)
    queue->log().run([](storage::SegmentLog&) {}, [last](const auto&) {});
}

void DeadLetters::report(status::Node& status) const {
  if (queues_.empty() && waiting_.empty() && lost_events_ == 0) return;
  status::DeadLetters& letters = status.dead_letters.emplace();
  for (const auto& [name, queue] : queues_) {
    letters.events += queue->events();
    if (queue->events() > 0) letters.reasons[queue->label().reason] += queue->events();
    queue->writing().report(letters);
  }
  letters.bytes = bytes();
  letters.quota = node_.settings.dead_letter_quota;
  letters.damaged = lost_events_;
  if (full_since_ == 0) return;
  letters.trouble = quota_trouble();
  letters.trouble_since = full_since_;
}

}  // namespace rollway::channels
