#pragma once

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "node/sinks/kafka/topic.h"

namespace rollway::sinks::kafka {

// A producer's topics, and the rule for which names may be passed to librdkafka.
//
// librdkafka never forgets a topic, and asks about a missing one every second. Each awaited topic also has
// its own folder of dead letters. So the junk names that a template can give must be bounded for both. Once
// kMaxUnconfirmed names are not known to exist, a further one must be in the cluster's list of topics. The
// dead letters of unlisted names are hashed into a few buckets, and await a bucket instead of a topic.
class TopicTable {
 public:
  static constexpr size_t kMaxUnconfirmed = 256;
  static constexpr size_t kBuckets = 16;

  enum class Admission {
    kSend,
    kWait,       // for the results of other topics, which the broker may be creating
    kNeedsList,  // wait for note_list()
    kReject,
  };

  explicit TopicTable(bool creates_topics) : creates_topics_(creates_topics) {}

  // Adds the topic if it is new. The reference lasts until forget_unused() or forget_idle() removes it.
  Topic& get(std::string_view name);
  Topic* find(std::string_view name);
  auto begin() { return topics_.begin(); }
  auto end() { return topics_.end(); }
  // How many topics librdkafka knows.
  size_t admitted() const { return topics_.size() - new_.size(); }
  bool creates_topics() const { return creates_topics_; }

  Admission admit(Topic& topic, Instant at);
  void note_result(Topic& topic, ProduceResult result);
  void note_list(std::vector<std::string> names, Instant at);
  // Removes the topics that were never admitted and have no backlog.
  void forget_unused();
  // Removes all that have no backlog, for a new client.
  void forget_idle();

  // The cause for a topic that admit() rejected.
  static RejectionCause unlisted(std::string_view name);
  // The bucket that a dead letter's `awaits` names, or nullopt if it names a topic.
  static std::optional<size_t> bucket_in(std::string_view awaits);
  // When a new topic of that bucket last appeared in the cluster's list.
  Instant grown_at(size_t bucket) const { return grown_at_[bucket]; }

 private:
  void set_state(Topic& topic, Topic::State state);
  bool is_listed(const std::string& name) const { return std::ranges::binary_search(list_, name); }

  const bool creates_topics_;
  std::map<std::string, Topic, std::less<>> topics_;
  std::set<Topic*> new_;
  size_t awaiting_result_ = 0;
  size_t rejected_ = 0;
  std::vector<std::string> list_;  // sorted
  std::optional<Instant> listed_at_;
  std::array<Instant, kBuckets> grown_at_{};
};

}  // namespace rollway::sinks::kafka
