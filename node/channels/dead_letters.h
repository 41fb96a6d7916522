#pragma once

#include <functional>
#include <list>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "node/runtime/sink.h"

namespace rollway::channels {

// Where dead letters came from, and where a replay puts them: a channel, or else a source.
struct LetterOrigin {
  std::string topology;
  std::string channel;
  std::string source;

  bool operator==(const LetterOrigin&) const = default;
};

class DeadLetterQueue;
struct QueueLabel;

// The node's durable store of events that could not be processed or delivered, within a quota.
// Letters of one origin, reason and awaited topic share a DeadLetterQueue, and are replayed or discarded
// together.
class DeadLetters : public Resource {
 public:
  enum class Offer { kTaken, kGone };
  // Puts a batch back into the running graph. Once `on_safe` runs, the store forgets it.
  // kGone means that the origin does not run. A full channel takes it all the same: it may be full of
  // events that wait for the quota, which only the replay can free.
  using Replayer = std::function<Offer(const LetterOrigin& origin, BatchPtr batch, Callback on_safe)>;

  // Opens what is stored. Throws Error for a newer format.
  explicit DeadLetters(Node& node);
  ~DeadLetters() override;

  void set_replayer(Replayer replayer);

  // Calls `on_safe`, never from inside this call, once the events are synced. While the quota or the
  // disk is full it waits, which is what slows the sources.
  void put(const LetterOrigin& origin, Rejection rejection, Callback on_safe);

  // For a stop. A letter left waiting would hold its source's position back, and all that was delivered
  // after it would repeat.
  void waive_quota();

  // What a channel's letters wait for, also from before a restart.
  std::vector<std::string> awaited(const std::string& topology, const std::string& channel) const;
  // Replays those that wait for `awaits`, oldest first. Returns false if some may have been left out, because
  // a replay is under way or they are not stored yet.
  bool release(const std::string& topology, const std::string& channel, const std::string& awaits);

  void close(const Callback& done) override;
  void report(status::Node& status) const override;

  // Those that hold letters. Each lasts for as long as it does, or has work under way.
  std::vector<DeadLetterQueue*> queues() const;

 private:
  struct Waiting {
    LetterOrigin origin;
    Rejection rejection;
    Callback on_safe;
    bool is_exempt = false;  // from the quota
  };

  DeadLetterQueue& open_queue(const std::string& name, const QueueLabel* label);
  void admit();
  void review();
  uint64_t bytes() const;
  std::string quota_trouble() const;

  Node& node_;
  std::string folder_;
  Replayer replayer_;
  std::map<std::string, std::unique_ptr<DeadLetterQueue>> queues_;  // by the name of its folder
  std::list<Waiting> waiting_;
  int64_t full_since_ = 0;
  bool is_quota_waived_ = false;
  uint64_t lost_events_ = 0;
  Timer review_timer_;
};

}  // namespace rollway::channels
