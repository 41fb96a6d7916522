#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "node/protocols/kafka/certificate.h"
#include "node/runtime/node.h"
#include "node/sources/kafka/group_member.h"

namespace rollway::sources::kafka {

// A source's place in a consumer group. It replaces its member whenever that cannot go on: after a fatal
// error, with backoff, and at once when a topic has been deleted and created again.
class Consumer {
 public:
  // From a kafka source's options. `worker` must have one thread. Throws Error.
  Consumer(Node& node, Workers& worker, const Json& options);

  // `on_records` runs when read() may have something. `on_lost` counts records that Kafka deleted unread.
  void join(Callback on_records, std::function<void(uint64_t records)> on_lost);
  // Passes on about a batch of records. Returns their acknowledgement, or null if there were none.
  Callback read(const std::function<void(const FetchedRecord&)>& take);
  // `done` runs within a bounded time, never inside this call, and may destroy the consumer.
  void leave(Callback done);
  // No more acknowledgements will come.
  void skip_drain();

  // Whether the group would take the two for one member, and fence the older.
  bool is_same_instance(const Consumer& other) const;
  // Whether it has its partitions, and has read each to its end.
  bool is_caught_up() const { return member_ && member_->is_caught_up(); }
  void report(status::Source& status) const;

 private:
  void open_member();
  void on_broken(bool is_fatal, const std::string& why);
  void restart_later(const std::string& why);
  void restart();

  Loop& loop_;
  Workers& worker_;
  const protocols::kafka::ClientConfig config_;
  const protocols::kafka::CertificateExpiry certificate_;
  const std::vector<std::string> topics_;
  const std::shared_ptr<StartPositions> starts_;
  Callback on_records_;
  std::function<void(uint64_t)> on_lost_;
  Callback on_left_;

  // Null during the backoff.
  std::unique_ptr<GroupMember> member_;
  bool is_member_leaving_ = false;
  Instant opened_at_;
  Millis backoff_{0};
  Timer timer_;

  std::string fatal_error_;
  bool is_recovering_ = false;
  uint64_t restarts_ = 0;
  uint64_t failed_commits_ = 0;
  uint64_t lost_records_ = 0;
};

}  // namespace rollway::sources::kafka
