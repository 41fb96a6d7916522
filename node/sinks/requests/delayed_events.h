#pragma once

#include <set>

#include "node/sinks/requests/open_deliveries.h"
#include "shared/base/backoff.h"

namespace rollway::sinks::requests {

// What is known of events whose topic is blocked.
struct BlockFacts {
  Millis age{};
  bool may_be_general = false;        // see Verdict
  bool have_others_passed = false;    // since the block began
  bool holds_up_channel = false;      // it is full, and the sink has nothing else to send
  bool is_topic_awaited = false;      // dead letters await it already
  bool were_others_given_up = false;  // within the last minute
  bool is_stopping = false;
};

// Whether they should become dead letters that await their topic. While they wait in memory, they take room
// in the channel, and their source cannot save a position beyond them.
bool should_give_up(const BlockFacts& facts);

// Events that the destination has put off one by one, while it may take others. They wait for a backoff of
// their own.
class DelayedEvents {
 public:
  // Dead letters are kept in a queue for each topic that they await, so only this many topics are awaited.
  static constexpr size_t kMaxAwaited = 64;

  // The arguments must outlive it. `on_due` is given the events to send again.
  DelayedEvents(Loop& loop, SinkPort& port, OpenDeliveries& deliveries, Millis max_backoff,
                std::function<void(Slices)> on_due);

  // Looks for dead letters from before this sink started.
  void start();
  // `delivered_before` leaves out the events beside them in their request, which count as having passed them.
  void add(Judged events, uint64_t delivered_before);
  bool is_empty() const { return events_.empty(); }
  Slices take_all();
  // Makes dead letters of those for which should_give_up() holds.
  void give_up_blocked(bool holds_up_channel, bool is_stopping);

  const std::set<std::string>& awaited() const { return awaited_; }
  // An event went to each of these awaited topics, so their dead letters are replayed.
  void note_delivered(const std::set<std::string>& topics);

 private:
  void replay();

  SinkPort& port_;
  OpenDeliveries& deliveries_;
  const std::function<void(Slices)> on_due_;
  std::vector<Judged> events_;
  Backoff backoff_;
  Instant due_at_;
  Timer timer_;
  std::optional<Instant> gave_up_at_;
  std::set<std::string> awaited_;
  std::set<std::string> to_replay_;
  Timer replay_timer_;
};

}  // namespace rollway::sinks::requests
