#pragma once

#include <algorithm>
#include <set>

#include "node/channels/channel.h"
#include "node/pipeline/growth_reserve.h"
#include "node/pipeline/sink_runner.h"
#include "shared/catalog/channels/file.h"

namespace rollway::pipeline {

// Runs a channel and the sinks that read it. It sends each batch to the sink that the SinkSelector picks,
// moves batches away from a failed member of a group, and lets the sinks of earlier versions finish.
// It lives for as long as the topology names the channel or the channel holds events.
class ChannelRunner {
 public:
  // A removed channel moves down this list, and closes as soon as it is empty. run() revives it.
  enum class State {
    kRunning,
    kDraining,   // removed, and still delivering through its old sinks
    kRecalling,  // the drain has timed out, and the sinks are returning their batches
    kStranded,   // the remaining events are on disk, with no sink
    kClosing,
    kClosed,
  };

  // The sinks of a new version.
  struct Sinks {
    std::set<std::string> kept;
    std::vector<std::unique_ptr<SinkRunner>> added;  // not started yet
  };

  // Opens the channel, stranded. Throws Error.
  ChannelRunner(Context& context, std::string name);

  // Commits a version: starts the added sinks, and retires the sinks that are not kept. `group` may be null.
  void run(const Json& options, const Json& group, Sinks sinks);
  void remove();
  // Only for a channel that is removed and empty, and that no source can write to.
  void close();
  // A paused channel sends nothing to its sinks.
  void set_paused(bool is_paused);
  void flush(Sink::Flush why);
  bool has_staged() const { return std::ranges::any_of(sinks_, &SinkRunner::has_staged); }

  // Nothing empties a stranded channel, so a source that drains into it must not wait for its capacity.
  bool has_room() const {
    return state_ == State::kStranded ? channel_.has_write_room() : channel_.has_room();
  }
  void put(BatchPtr batch, Callback on_safe, std::shared_ptr<channels::SourceCopy> copy = nullptr);

  // Call it if the channel may get events that cannot be read again, which a stop must then save.
  void require_space_for_stop() { needs_space_for_stop_ = true; }
  // The disk space to reserve for those events. It reserves more by itself before it lets the channel grow.
  uint64_t space_for_stop() const;
  // Tells the node of the dead letters that a stop did not store in time.
  void report_unsaved() const;

  // For its SinkRunners. complete() ends a delivery, after any rejections are stored as dead letters.
  void complete(uint64_t id, size_t delivered, BatchPtr unsent, std::vector<Rejection> rejections);
  void wake() { deferred_step_.schedule(); }
  const SinkSelector& selector() const { return selector_; }

  const std::string& name() const { return name_; }
  State state() const { return state_; }
  channels::Channel& channel() { return channel_; }
  bool is_durable() const { return type_ == catalog::channels::FileOptions::kType; }
  bool is_empty() const { return channel_.queued() == 0 && in_flight_ == 0 && !is_syncing(); }
  bool is_storing_dead_letters() const { return rejected_ > 0; }
  // Whether a stop should wait for it.
  bool has_work() const;
  // Whether it has no sink, or all its sinks have trouble.
  bool is_stuck() const { return std::ranges::all_of(sinks_, &SinkRunner::has_trouble); }
  // Adds its channel and sinks to the topology's status.
  void report(status::Topology& status) const;

  // Batches that are in interceptors and may arrive here. ProcessingQueue limits their number.
  size_t pending_jobs = 0;

 private:
  bool is_syncing() const { return is_durable() && channel_.unsaved() > 0; }
  void retire_sinks(const std::set<std::string>& kept);
  void release(uint64_t id, size_t delivered, BatchPtr unsent);
  void step();
  void advance_removal();
  void recall_retired();
  using Likeness = bool (SinkRunner::*)(const SinkRunner& other) const;
  bool has_successor(const SinkRunner& retired, Likeness is_like) const;
  void fail_over();
  void update_growth();
  void dispatch();

  Context& context_;
  const std::string name_;
  std::optional<std::string> type_;  // nullopt for a backlog that no version has named yet
  State state_ = State::kStranded;
  Instant removed_at_;
  bool is_paused_ = false;
  bool needs_space_for_stop_ = false;
  size_t in_flight_ = 0;  // batches taken from the channel and not yet released
  size_t rejected_ = 0;   // those of them that wait for their dead letters to be stored
  size_t returning_ = 0;  // those of the latter with an unsent part, which no batch may overtake
  size_t timeouts_ = 0;   // of group members, since an event was last delivered
  SinkSelector selector_;
  DeferredCall deferred_step_{context_.node.loop, [this] { step(); }};  // sinks may call in at any time
  channels::Channel channel_;
  GrowthReserve growth_reserve_{context_.node, context_.topology + "/" + name_};
  Timer timer_{context_.node.loop};
  Lifetime lifetime_;
  std::vector<Candidate> candidates_;               // reused, to save an allocation for each batch
  std::vector<std::unique_ptr<SinkRunner>> sinks_;  // by rank, highest first
  std::vector<std::unique_ptr<SinkRunner>> retired_;
};

}  // namespace rollway::pipeline
