#include "node/sinks/kafka/topic_table.h"

#include <algorithm>

#include "shared/base/hash.h"

namespace rollway::sinks::kafka {
namespace {

using enum Topic::State;

constexpr Millis kMaxListAge = 3s;

size_t bucket_of(std::string_view name) { return checksum(name) % TopicTable::kBuckets; }

// No topic has a colon in its name. These names are stored with the dead letters.
std::string bucket_name(size_t bucket) { return fmt::format("unlisted:{}", bucket); }

}  // namespace

Topic& TopicTable::get(std::string_view name) {
  if (Topic* const topic = find(name)) return *topic;
  Topic& topic = topics_.emplace(name, Topic{std::string(name)}).first->second;
  new_.insert(&topic);
  return topic;
}

Topic* TopicTable::find(std::string_view name) {
  const auto found = topics_.find(name);
  return found == topics_.end() ? nullptr : &found->second;
}

TopicTable::Admission TopicTable::admit(Topic& topic, Instant at) {
  if (topic.state != kNew) return Admission::kSend;
  // A sink's one fixed topic cannot be a junk name.
  if (!topic.shares_channel || awaiting_result_ + rejected_ < kMaxUnconfirmed) {
    set_state(topic, kAwaitingResult);
    return Admission::kSend;
  }
  if (!listed_at_ || at - *listed_at_ >= kMaxListAge) return Admission::kNeedsList;
  if (is_listed(topic.name)) {
    set_state(topic, kExists);
    return Admission::kSend;
  }
  return creates_topics_ && awaiting_result_ > 0 ? Admission::kWait : Admission::kReject;
}

void TopicTable::note_result(Topic& topic, ProduceResult result) {
  using enum ProduceResult;
  if (result == kRetry || result == kTopicError) return;
  const bool exists = result == kDelivered || fails_whole_request(result) || result == kMissingPartition;
  set_state(topic, exists ? kExists : kRejected);
}

void TopicTable::note_list(std::vector<std::string> names, Instant at) {
  for (const std::string& name : names) {
    if (listed_at_ && !is_listed(name)) grown_at_[bucket_of(name)] = at;
  }
  std::ranges::sort(names);
  list_ = std::move(names);
  listed_at_ = at;
}

void TopicTable::forget_unused() {
  std::erase_if(new_, [this](const Topic* topic) {
    if (topic->uses_backlog()) return false;
    topics_.erase(topics_.find(topic->name));
    return true;
  });
}

void TopicTable::forget_idle() {
  for (auto& [name, topic] : topics_) {
    if (!topic.uses_backlog()) set_state(topic, kNew);
  }
  forget_unused();
}

RejectionCause TopicTable::unlisted(std::string_view name) {
  return {"missing_topic",
          fmt::format("this topic and over {} others do not exist or are hidden from this user; check the "
                      "fields that the sink's \"topic\" reads",
                      kMaxUnconfirmed),
          bucket_name(bucket_of(name))};
}

std::optional<size_t> TopicTable::bucket_in(std::string_view awaits) {
  if (awaits.find(':') == std::string_view::npos) return std::nullopt;
  for (size_t bucket = 0; bucket < kBuckets; ++bucket) {
    if (awaits == bucket_name(bucket)) return bucket;
  }
  return std::nullopt;
}

void TopicTable::set_state(Topic& topic, Topic::State state) {
  if (topic.state == state) return;
  if (topic.state == kNew) new_.erase(&topic);
  if (topic.state == kAwaitingResult) --awaiting_result_;
  if (topic.state == kRejected) --rejected_;
  topic.state = state;
  if (state == kNew) new_.insert(&topic);
  if (state == kAwaitingResult) ++awaiting_result_;
  if (state == kRejected) ++rejected_;
}

}  // namespace rollway::sinks::kafka
