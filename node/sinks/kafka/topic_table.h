#pragma once

#include <array>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "node/sinks/kafka/topic.h"

namespace rollway::sinks::kafka {

// A producer's topics, and the rule for which names librdkafka may hear of.
//
// librdkafka never forgets a topic, and asks about a missing one every second. Each awaited topic also has
// its own folder of dead letters. So a template that gives junk must reach neither without bound. Once
// kMaxUnconfirmed names are not known to exist, a further one must be in the cluster's list of topics. The
// dead letters of those that are not await one of a few groups of names, by hash.
class TopicTable {
 public:
  static constexpr size_t kMaxUnconfirmed = 256;
  static constexpr size_t kBuckets = 16;

  enum class Admission {
    kSend,
    kWait,       // for verdicts on other topics, which the broker may be creating
    kNeedsList,  // wait for note_list()
    kReject,
  };

  explicit TopicTable(bool creates_topics) : creates_topics_(creates_topics) {}

  // Adds it if it is new. It stays where it is until one of the forget calls.
  Topic& get(std::string_view name);
  Topic* find(std::string_view name);
  auto begin() { return topics_.begin(); }
  auto end() { return topics_.end(); }
  // How many librdkafka has heard of.
  size_t admitted() const { return topics_.size() - new_.size(); }

  Admission admit(Topic& topic, Instant at);
  void note_result(Topic& topic, ProduceResult result);
  void note_list(std::vector<std::string> names, Instant at);
  // Forgets the topics that were never admitted and hold no record.
  void forget_unused();
  // Forgets all that hold no record, for a new client.
  void forget_idle();

  // For a topic that admit() refused.
  static Refusal unlisted(std::string_view name);
  // The group that a dead letter's `awaits` names, if it is not a topic.
  static std::optional<size_t> bucket_in(std::string_view awaits);
  // When a list last had a topic of that group which the list before it lacked.
  Instant grown_at(size_t bucket) const { return grown_at_[bucket]; }

 private:
  void set_state(Topic& topic, Topic::State state);
  bool is_listed(const std::string& name) const;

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
