#pragma once

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "node/protocols/kafka/client_config.h"
#include "node/runtime/workers.h"
#include "node/sources/kafka/fetched.h"
#include "node/sources/kafka/start_positions.h"

struct rd_kafka_topic_partition_list_s;

namespace rollway::sources::kafka {

// One librdkafka consumer, from joining its group to leaving it.
//
// It commits the offsets of the acknowledged prefix of what it handed out. When the group takes partitions
// away, or it leaves, it first waits a little for those acknowledgements, so that the next owner repeats
// nothing. Records have a queue of their own, so a blocked reader still answers the group.
class GroupMember {
 public:
  // None of these may destroy the member.
  struct Listener {
    // read() may have something.
    Callback on_records;
    // Kafka deleted that many records before they were read.
    std::function<void(uint64_t records)> on_lost;
    Callback on_commit_failed;
    // It will read no more, and must be replaced. After a fatal error it cannot leave either.
    std::function<void(bool is_fatal, const std::string& why)> on_broken;
  };

  // `worker` runs librdkafka's blocking calls, and must have one thread. Throws Error.
  GroupMember(Loop& loop, Workers& worker, const protocols::kafka::ClientConfig& config,
              std::shared_ptr<StartPositions> starts, Listener listener);
  ~GroupMember();

  void join(std::vector<std::string> topics);
  // Passes on about a batch of records. Returns their acknowledgement, or null if there were none.
  Callback read(const std::function<void(const FetchedRecord&)>& take);
  // `done` runs within a bounded time, never inside this call, and may destroy the member.
  void leave(Callback done);
  // No more acknowledgements will come.
  void skip_drain();

  // Null while it has no assignment.
  std::optional<size_t> partitions() const;
  // Whether it has its partitions, and has read each to its end.
  bool is_caught_up() const;
  std::string trouble() const;

 private:
  using Offsets = std::map<Partition, int64_t>;
  struct Handles;
  struct Lent {
    Offsets ends;
    bool is_safe = false;
  };
  struct Position {
    StartPositions::Start start;
    int64_t next = -1;  // the offset that should come next, if it is known
    bool has_begun = false;
    bool is_behind = true;
  };

  void subscribe();
  void tick();
  void serve_group();
  void plan_assignment();
  void assign(const StartPositions::Plan& plan);
  void unassign();
  void move_to(const Partition& partition, Position& position, int64_t offset);
  void advance();
  void commit();
  void finish_commit(int error, const rd_kafka_topic_partition_list_s* results);
  void note_error(int error, std::string why);
  void note_fault(std::string why, Instant until);
  void note_broken(bool is_fatal, const std::string& why);

  Workers& worker_;
  const protocols::kafka::ClientConfig& config_;
  const std::shared_ptr<StartPositions> starts_;
  const Listener listener_;
  std::vector<std::string> topics_;
  std::unique_ptr<Handles> handles_;
  Timer timer_;
  Timer retry_;
  Callback on_left_;
  Instant leave_deadline_;
  bool skips_drain_ = false;
  bool is_broken_ = false;

  // Given by the group, and waiting for their start positions.
  std::optional<std::vector<Partition>> offered_;
  std::optional<Lifetime> planning_;
  std::optional<std::map<Partition, Position>> assigned_;
  std::optional<Instant> revoke_deadline_;
  std::deque<std::shared_ptr<Lent>> lent_;
  Offsets safe_;
  Offsets committing_;
  std::vector<protocols::kafka::Header> headers_;

  std::string fault_;
  Instant fault_until_;
  std::string commit_trouble_;
  std::string topic_trouble_;
  Lifetime lifetime_;
};

}  // namespace rollway::sources::kafka
