#pragma once

#include "node/pipeline/context.h"
#include "node/pipeline/sink_selector.h"
#include "node/pipeline/window_controller.h"
#include "node/runtime/factories.h"

namespace rollway::pipeline {

class ChannelRunner;

// Runs one sink, and tracks its batches in flight, their round trips, its failures and its trouble.
class SinkRunner final : public SinkPort {
 public:
  // Builds the sink. Throws Error.
  SinkRunner(Context& context, ChannelRunner& channel, const Factories& factories, std::string name,
             const Json& options);
  ~SinkRunner() override;

  void start();
  void send(Delivery delivery);
  // Asks the sink to return its batches in flight, unless it was asked already. This is not a failure.
  void recall();
  // Counts a failure, and recalls. `trouble` is shown until the sink completes a batch again.
  void fail(std::optional<std::string> trouble);
  // The channel would send more now, but for a limit on what is in flight.
  void note_window_full();
  void retire();
  void flush(Sink::Flush why) { sink_->flush(why); }
  void tick_window(Instant at) { window_.tick(at); }
  bool window_needs_tick() const { return window_.needs_tick(); }

  void settle(uint64_t id, BatchPtr unsent, std::vector<Rejection> rejections) override;
  void set_trouble(const std::optional<Error>& error) override;
  void wake() override;
  double window_growth() const override { return window_.growth(); }
  std::vector<std::string> awaited() const override;
  bool replay_awaiting(const std::string& awaits) override;
  void count_discarded(uint64_t id, const std::string& reason, size_t events) override;
  void reject_staged(const Rejection& rejection, const Callback& on_safe) override;

  const std::string& name() const { return name_; }
  bool shares_queue_with(const SinkRunner& other) const {
    return queue_key_ && queue_key_ == other.queue_key_;
  }
  bool shares_destination_with(const SinkRunner& other) const {
    return shares_queue_with(other) || (destination_key_ && destination_key_ == other.destination_key_);
  }
  bool has_staged() const { return sink_->has_staged(); }
  bool has_in_flight() const { return !in_flight_.empty(); }
  // A sink that is still returning recalled batches is not ready, nor one whose window must drain.
  bool is_ready() const {
    return !((is_recalled_ || window_.is_draining()) && has_in_flight()) && sink_->is_ready();
  }
  // Whether the sink itself reports trouble. A timeout does not count.
  bool has_trouble() const { return sink_trouble_.has_value(); }
  const Health& health() const { return health_; }
  // How long it has had batches in flight without completing one.
  Millis stalled_for() const { return has_in_flight() ? since(progressed_at_) : 0ms; }
  status::Sink status() const;
  Millis retired_for() const { return since(retired_at_); }

 private:
  struct InFlight {
    size_t events;
    uint64_t attempt;
    WindowController::Sent sent;
  };

  void note_failure();
  void publish_trouble();

  Context& context_;
  ChannelRunner& channel_;
  const std::string name_;
  std::optional<std::string> queue_key_;
  std::optional<std::string> destination_key_;
  Instant retired_at_;
  std::map<uint64_t, InFlight> in_flight_;  // by Delivery::id
  // A failure or a recall ends an attempt. So batches that fail together count as one failure.
  uint64_t attempt_ = 0;
  bool is_started_ = false;
  bool is_recalled_ = false;
  Health health_;
  WindowController window_;  // starts again after a failure, since the link may then be another
  Instant progressed_at_;
  std::optional<std::string> sink_trouble_;
  std::optional<std::string> group_trouble_;  // from fail()
  status::Sink status_;
  std::unique_ptr<Sink> sink_;
};

}  // namespace rollway::pipeline
