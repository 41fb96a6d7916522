#pragma once

#include <cstdint>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "node/runtime/sink.h"

namespace rollway::channels {

// Where dead letters came from, and where a replay puts them: a channel, or else a source.
struct DeadLetterOrigin {
  std::string topology;
  std::string channel;
  std::string source;

  bool operator==(const DeadLetterOrigin&) const = default;
};

class DeadLetterQueue;
struct DeadLetterLabel;

// The node's durable store of events that could not be processed or delivered, within a quota.
// Those of one origin, reason and awaited topic share a DeadLetterQueue, which replays or discards them.
class DeadLetters : public Resource {
 public:
  enum class ReplayResult { kAccepted, kNotRunning };
  // Puts a batch back into the running graph. Once `on_safe` runs, the store deletes it.
  // kNotRunning means that the origin does not run. Even a full channel accepts the batch: the channel may be
  // full of events that wait for the quota, which only the replay can free.
  using Replayer =
      std::function<ReplayResult(const DeadLetterOrigin& origin, BatchPtr batch, Callback on_safe)>;

  // Opens what is stored. Throws Error for a newer format.
  explicit DeadLetters(Node& node);
  ~DeadLetters() override;

  void set_replayer(Replayer replayer) { replayer_ = std::move(replayer); }

  // Calls `on_safe`, never from inside this call, once the events are synced. While the quota or the
  // disk is full it waits, which gives backpressure to the sources.
  void put(const DeadLetterOrigin& origin, Rejection rejection, Callback on_safe);

  // For a stop. A rejection that still waited would hold back its source's position, and everything that was
  // delivered after it would repeat.
  void waive_quota();

  // What a channel's dead letters await, also those from before a restart.
  std::vector<std::string> awaited(const std::string& topology, const std::string& channel) const;
  // Replays those that await `awaits`, oldest first. Returns false if it may have missed some, because a
  // replay is under way or they are not stored yet. For a source, `channel` is "" and `awaits` is its path.
  bool replay_awaiting(const std::string& topology, const std::string& channel, const std::string& awaits);

  void close(const Callback& done) override;
  void report(status::Node& status) const override;

  // The queues that hold events. Each lives until it is empty and idle.
  std::vector<DeadLetterQueue*> queues() const;

 private:
  struct Waiting {
    DeadLetterOrigin origin;
    Rejection rejection;
    Callback on_safe;
    bool is_exempt = false;  // from the quota
  };

  DeadLetterQueue& open_queue(const std::string& name, const DeadLetterLabel* label);
  void store_waiting();
  void sweep();
  int64_t bytes() const;
  std::string quota_trouble() const;

  Node& node_;
  const std::string folder_ = node_.settings.data_dir + "/dead-letters";
  Replayer replayer_;
  std::map<std::string, std::unique_ptr<DeadLetterQueue>> queues_;  // by the name of its folder
  std::list<Waiting> waiting_;
  std::optional<int64_t> full_since_;
  bool is_quota_waived_ = false;
  uint64_t lost_events_ = 0;
  Timer sweep_timer_{node_.loop};
};

}  // namespace rollway::channels
