#pragma once

#include <map>
#include <string>

#include "node/sinks/kafka/producer.h"

namespace rollway::sinks::kafka {

// Replays a sink's dead letters once the topic that they await can be written to. It asks the cluster every
// two seconds, and only while there are such letters.
class AwaitedTopics {
 public:
  // The arguments must outlive it.
  AwaitedTopics(Loop& loop, SinkPort& port, Producer& producer)
      : port_(port), producer_(producer), timer_(loop) {}

  // Looks for dead letters from before this sink started.
  void start();
  // Announces dead letters that were rejected at `at` or later, and may not be stored yet.
  void expect(const std::string& awaits, Instant at);

 private:
  void poll_soon();
  void poll();
  void replay_bucket_if_grown(size_t bucket, const std::string& awaits);

  SinkPort& port_;
  Producer& producer_;
  // For each bucket of unlisted topics, a time before which none of its dead letters was rejected.
  std::map<size_t, Instant> rejected_at_;
  bool expects_letters_ = false;
  bool is_polling_ = false;
  Timer timer_;
  Lifetime lifetime_;
};

}  // namespace rollway::sinks::kafka
