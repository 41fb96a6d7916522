#pragma once

#include <deque>

#include "node/pipeline/channel_runner.h"
#include "node/pipeline/reading_delay.h"
#include "node/runtime/ack_queue.h"
#include "shared/processing/processor.h"

namespace rollway::pipeline {

// One version of a source's interceptors and selector, bound to the channels that they feed.
struct BoundProcessor {
  processing::Processor processor;
  std::vector<std::shared_ptr<ChannelRunner>> channels;  // in the order of Processor::channels()
  std::vector<ChannelRunner*> required;                  // those of them that apply backpressure
};

// Takes one source's batches through the processor, on workers unless the work is light, and puts them into
// their channels in their original order. A batch keeps the processor that it started with, so a reload takes
// effect between batches.
//
// It starts with two batches at a time. It allows more, and so more threads, only while the interceptors are
// what limits the source. The steps that remember events get the batches one at a time, in order.
//
// If such a step leaves an event out because of an earlier one, the batch is acknowledged only after all
// before it. Otherwise a sender's retry would be acknowledged while the first attempt is only in memory, and
// a crash would lose both.
class ProcessingQueue {
 public:
  ProcessingQueue(Context& context, std::string source) : context_(context), source_(std::move(source)) {}

  // Whether the workers, the dead letters and the required channels can all take another batch.
  bool has_room(const BoundProcessor& bound) const;
  // Always accepts. `on_safe` is as in SourcePort::emit(), and may be null. A replay is of dead letters.
  void push(const std::shared_ptr<const BoundProcessor>& bound, std::unique_ptr<Batch> batch,
            Callback on_safe, bool can_reread, bool is_replay = false);
  void drop(std::string_view reason, uint64_t events);

  // The processor whose steps are run when they have something to report, even if no event comes. It may be
  // null.
  void set_running(std::shared_ptr<const BoundProcessor> bound, bool can_reread);
  // Has the steps of a processor that is no longer used report what they have left out, except those with
  // `kept_states`.
  void flush(const std::shared_ptr<const BoundProcessor>& bound, std::vector<const void*> kept_states);

  // At the end of a stop: abandons the batches in the interceptors. Events that cannot be read again become
  // dead letters, masked, until replay_unprocessed() is called at the next start.
  void save_unprocessed();
  void replay_unprocessed() { context_.dead_letters.replay_awaiting(context_.topology, "", path()); }
  // Tells the node of the dead letters that a stop did not store in time.
  void report_unsaved() const;

  bool is_processing() const { return !jobs_.empty(); }
  bool has_unacknowledged() const { return !unacknowledged_.empty(); }
  // Events that wait to be stored as dead letters.
  uint64_t rejected_events() const { return rejected_events_; }
  int64_t events_in() const { return in_; }

 private:
  using Processor = processing::Processor;

  static constexpr size_t kMinJobs = 2;

  // The part of a job that a worker uses.
  struct Work {
    Work(const Processor& processor, std::unique_ptr<Batch> batch, Processor::RunSettings settings)
        : run(processor, std::move(batch), std::move(settings)) {}

    Processor::Run run;
    std::optional<Processor::Outcome> outcome;
  };
  // A batch in the interceptors.
  struct Job {
    std::shared_ptr<const BoundProcessor> bound;
    std::shared_ptr<Work> work;
    size_t events;
    Callback on_safe;
    BatchPtr original;  // as the source emitted it, if it cannot be read again
    int64_t received = 0;
    bool is_running = false;
    bool is_past_serial_stage = false;  // as of its last slice
    bool is_done = false;
  };
  // A batch whose acknowledgement is tracked.
  struct Unacknowledged {
    int64_t received = 0;
    Callback on_safe;  // if it waits for those before it
  };

  std::string path() const { return "sources." + source_; }
  size_t max_jobs() const;
  bool may_run_on_loop(const Processor& processor);
  void adjust_job_limit(const BoundProcessor& bound);
  void add_job(const std::shared_ptr<const BoundProcessor>& bound, std::unique_ptr<Batch> batch,
               Callback on_safe, bool can_reread, Processor::RunSettings settings);
  void start_jobs();
  void schedule_expiry();
  Callback track_order(int64_t received, bool waits, Callback on_safe);
  void run_slice(Job& job);
  void finish_jobs();
  void count(size_t events, const Processor::Outcome& outcome);
  void distribute(const BoundProcessor& bound, size_t events, Processor::Outcome outcome, Callback on_safe,
                  bool can_reread);
  void reject(Rejection rejection, Callback on_safe, bool can_reread);

  Context& context_;
  const std::string source_;
  const WorkQueue workers_{context_.node.cpu, context_.node.cpu.size()};
  std::deque<Job> jobs_;
  std::shared_ptr<const BoundProcessor> running_;  // only if it has a serial stage
  Timer expiry_timer_{context_.node.loop};
  Instant expiry_at_;
  AckQueue<Unacknowledged> unacknowledged_;
  mutable ReadingDelay delay_{context_.node, context_.topology, source_};
  size_t job_limit_ = kMinJobs;
  mutable bool has_hit_job_limit_ = false;
  // The time that light interceptors have taken on the loop in this period.
  Instant period_start_;
  std::chrono::nanoseconds time_on_loop_{};
  size_t rejected_batches_ = 0;
  uint64_t rejected_events_ = 0;
  uint64_t unrecoverable_events_ = 0;  // those rejected events that cannot be read again
  int64_t in_ = 0;
  bool has_abandoned_jobs_ = false;
  Lifetime lifetime_;
};

}  // namespace rollway::pipeline
