#pragma once

#include <memory>
#include <set>
#include <string>
#include <vector>

#include "node/channels/channel.h"
#include "node/pipeline/context.h"
#include "node/pipeline/sink_runner.h"
#include "node/pipeline/sink_selector.h"
#include "shared/status/status.h"

namespace rollway::pipeline {

// A channel with the sinks that read it. It lends the channel's batches to the sink that the policy picks,
// and sees retired sinks out. It lives as long as its channel's name, or any of its events, does.
class ChannelRunner {
 public:
  enum class State {
    kRunning,
    kDraining,   // removed, and still delivering through its old sinks
    kRecalling,  // out of time: its loans are coming back
    kStranded,   // what is left is on disk, with no sink
    kClosing,
    kClosed,
  };

  // How long retired sinks and removed channels get to finish.
  static constexpr Millis kGrace = 5s;

  // Opens the channel, stranded. Throws Error.
  ChannelRunner(Context& context, std::string name);

  // Runs with the sinks named in `kept` and those in `added`, which it starts. Its other sinks retire.
  void run(const Json& options, const Json& group, const std::set<std::string>& kept,
           std::vector<std::unique_ptr<SinkRunner>> added);
  void remove();
  // For a lane that is removed and empty, and to which nothing can write.
  void close();
  // A held lane lends nothing. A new lane is held so that it cannot overtake the one that it replaces.
  void hold(bool is_held);

  // Nothing empties a stranded channel, so a source that drains into it cannot wait for its capacity.
  bool has_room() const {
    return state_ == State::kStranded ? channel_.has_write_room() : channel_.has_room();
  }
  void put(BatchPtr batch, Callback on_safe, std::shared_ptr<channels::SourceCopy> copy = nullptr);

  // It may get events that cannot be read again.
  void expect_only_copies() { expects_only_copies_ = true; }
  // The disk space that a stop may need for those.
  uint64_t space_for_stop() const;
  // Tells the node of the dead letters that were not stored in time.
  void report_unsaved() const;

  // For its slots.
  void settle(uint64_t id, size_t delivered, BatchPtr unsent, std::vector<Rejection> rejections);
  void wake();
  const SinkSelector& selector() const { return selector_; }

  const std::string& name() const { return name_; }
  State state() const { return state_; }
  channels::Channel& channel() { return channel_; }
  bool is_durable() const { return type_ == "file"; }
  bool is_empty() const { return channel_.queued() == 0 && !is_busy(); }
  // Whether a sink, the dead letters or the disk is yet to answer.
  bool is_busy() const { return loans_ > 0 || is_syncing(); }
  bool is_syncing() const { return is_durable() && channel_.unsaved() > 0; }
  bool is_storing_letters() const { return rejected_loans_ > 0; }
  // Whether a stop should wait for it.
  bool has_work() const;
  // Whether it has no sink, or all have trouble.
  bool is_stuck() const;
  // Adds its channel and sinks to the topology's status.
  void report(status::Topology& status) const;

  // Batches that interceptors are working on and that may end here. They count against its room.
  size_t expected = 0;

 private:
  void step();
  void advance_removal();
  void see_out_retired();
  void rescue_loans();
  void lend();
  void retire(std::unique_ptr<SinkRunner> slot);
  bool shares_route(const SinkRunner& retired) const;
  bool must_wait() const;
  void end_loan(uint64_t id, size_t delivered, BatchPtr unsent);

  Context& context_;
  const std::string name_;
  std::string type_;
  State state_ = State::kStranded;
  Instant removed_at_;
  bool is_held_ = false;
  bool is_awake_ = false;
  bool expects_only_copies_ = false;
  size_t loans_ = 0;
  // Loans that are waiting for the dead letters.
  size_t rejected_loans_ = 0;
  // Those of them with an unsent part. Nothing may overtake them.
  size_t returning_ = 0;
  // Members that were given up on for their silence since anything was delivered.
  size_t silences_ = 0;
  SinkSelector selector_;
  channels::Channel channel_;
  Timer timer_;
  Lifetime lifetime_;
  std::vector<Candidate> candidates_;
  std::vector<std::unique_ptr<SinkRunner>> sinks_;
  std::vector<std::unique_ptr<SinkRunner>> retired_;
};

}  // namespace rollway::pipeline
