#pragma once

#include <optional>
#include <string>
#include <vector>

#include "node/runtime/component_setup.h"
#include "shared/event/rejection.h"
#include "shared/status/status.h"

namespace rollway {

// A batch that is in flight from a channel to a sink. The channel keeps it until the sink settles it.
struct Delivery {
  uint64_t id = 0;
  BatchPtr batch;
};

// How a sink answers the pipeline. Any of these may be called from inside Sink::send() or recall().
class SinkPort {
 public:
  virtual ~SinkPort() = default;

  // Ends a delivery, exactly once. `unsent` goes back to the channel, in its old place in the order, and
  // counts as a failure of the sink. `rejections` become dead letters. The other events were delivered.
  // DeliveryOutcome makes these arguments.
  virtual void settle(uint64_t id, BatchPtr unsent = nullptr, std::vector<Rejection> rejections = {}) = 0;

  // What keeps the sink from delivering now, or nullopt once nothing does. Changes are logged and shown in
  // status, and a sink group prefers its other members.
  virtual void set_trouble(const std::optional<Error>& trouble) = 0;

  // The sink may have become ready.
  virtual void wake() = 0;

  // By how much a sink multiplies its default limit on what it has in flight. It is 1 unless the round trip
  // to the destination limits the rate.
  virtual double window_growth() const { return 1; }

  // The RejectionCause::awaits of this channel's dead letters, also of those from before a restart.
  virtual std::vector<std::string> awaited() const { return {}; }
  // Replays the dead letters that await this, oldest first. False if it may have missed some, because a
  // replay is under way or they are not stored yet.
  virtual bool replay_awaiting(const std::string& /*awaits*/) { return true; }

  // The destination has acknowledged these events of a delivery and then discarded them, without saying
  // which. Call it just before settle(), and they count as dropped, not as delivered.
  virtual void count_discarded(uint64_t /*id*/, const std::string& /*reason*/, size_t /*events*/) {}
  // Makes dead letters of events that the sink has staged, and so settled long ago. It must keep them until
  // `on_safe` runs, which may be after the sink is gone.
  virtual void reject_staged(const Rejection& /*rejection*/, const Callback& /*on_safe*/) {}
};

// What every sink implements. See ComponentSetup for its constructor.
// A sink is destroyed only when it has no delivery in flight, or as the node stops.
class Sink {
 public:
  virtual ~Sink() = default;

  // The commit: connect now, not in the constructor.
  virtual void start() {}

  // Whether it takes another delivery. A sink that has failed is not ready during its backoff, and goes on
  // trying to connect by itself.
  virtual bool is_ready() const = 0;
  virtual void send(Delivery delivery) = 0;

  // Settle every delivery soon, without waiting for the destination. The sink may be used again.
  virtual void recall() = 0;

  // Sinks with the same key send through one ordered queue of the node. If a reload replaces a sink by one
  // with its key, the old one keeps its deliveries however long they take, since a resend could only repeat
  // them. Otherwise the new sink waits for them for up to 1 s, and they are recalled after 5 s.
  virtual std::optional<std::string> queue_key() const { return std::nullopt; }

  // As queue_key(), for sinks that share a destination but no queue: the old one keeps its deliveries, and
  // the new one still waits for them for up to 1 s.
  virtual std::optional<std::string> destination_key() const { return std::nullopt; }
  // A reload has replaced or removed it, so it gets no more deliveries. One with a destination_key() must
  // from now on settle what fails as unsent, since it may never be recalled.
  virtual void retire() {}

  // For a sink that waits for more events. Each may be called again and again.
  enum class Flush {
    kChannelFull,  // none can come until the sink settles a delivery
    kEnd,          // none will come: the node stops, or has read all its input
  };
  virtual void flush(Flush /*why*/) {}
  // Whether it has settled events that its destination still lacks. A stop and --once wait for them, and a
  // stop no longer once it has trouble.
  virtual bool has_staged() const { return false; }

  virtual void report(status::Sink& /*status*/) const {}
};

using SinkSetup = ComponentSetup<SinkPort>;

}  // namespace rollway
