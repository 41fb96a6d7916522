#pragma once

#include <map>
#include <string>

#include "node/channels/dead_letters.h"
#include "node/sinks/kafka/producer.h"

namespace rollway::sinks::kafka {

// Replays a channel's dead letters when the topic that they await can be written. It asks the cluster every
// two seconds, and only while there are such letters.
class AwaitedTopics {
 public:
  // `producer` must outlive it.
  AwaitedTopics(Node& node, Producer& producer, std::string topology, std::string channel);

  // Looks for letters from before.
  void start();
  // A letter that was refused at `at` or later is on its way to the store.
  void expect(const std::string& awaits, Instant at);

 private:
  void poll_soon();
  void poll();
  void replay_bucket_if_grown(size_t bucket, const std::string& awaits);

  channels::DeadLetters& dead_letters_;
  Producer& producer_;
  const std::string topology_;
  const std::string channel_;
  // For each group of unlisted topics: none of its letters was refused before this.
  std::map<size_t, Instant> rejected_at_;
  bool expects_letters_ = false;
  bool is_asking_ = false;
  Timer timer_;
  Lifetime lifetime_;
};

}  // namespace rollway::sinks::kafka
