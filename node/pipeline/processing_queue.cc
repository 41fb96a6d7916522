#include "node/pipeline/processing_queue.h"

#include <algorithm>

#include "node/pipeline/after_calls.h"
#include "shared/log/log.h"

namespace rollway::pipeline {
namespace {

using channels::SourceCopy;

// The source is blocked while this many batches wait for the dead letters, as when their quota is full.
constexpr size_t kMaxRejectedBatches = 4;
// The same while this many wait for the acknowledgement of an earlier one.
constexpr size_t kMaxUnacknowledged = 10'000;
// Steps are run at most this often for their reports alone.
constexpr Millis kMinExpiryDelay = 100ms;
// After this long, a job lets other queues have their turn.
constexpr Millis kTimeSlice = 5ms;
// Light interceptors run on the loop, which saves a wake-up, until they have taken this much of a period.
constexpr Millis kMaxTimeOnLoop = 5ms;
constexpr Millis kLoopPeriod = 100ms;
// A smaller batch takes less time than handing it to a worker would.
constexpr size_t kMinEventsForWorker = 128;
// How long a stop may run masking interceptors over unprocessed events, to make their dead letters.
constexpr Millis kMaskingTimeout = 500ms;

// Interceptors change a batch's events in place. Returns them as they are now, and makes `batch` a copy.
BatchPtr keep_original(std::unique_ptr<Batch>& batch) {
  std::vector<Event> events = std::exchange(batch->events, {});
  const BatchPtr memory = std::move(batch);
  batch = Batch::part_of(memory, events);
  return Batch::part_of(memory, std::move(events));
}

// At a stop, an optional channel must know whether the source can still read a batch again. This makes
// `on_safe` record the acknowledgement, or withhold it if a stopped channel relies on the source's copy.
std::shared_ptr<SourceCopy> track_copy(Callback& on_safe) {
  auto copy = std::make_shared<SourceCopy>();
  on_safe = [copy, acknowledge = std::move(on_safe)] {
    if (copy->is_needed) return;
    copy->is_gone = true;
    acknowledge();
  };
  return copy;
}

}  // namespace

// A few more than there are threads, since finished jobs wait for earlier ones and for the loop.
size_t ProcessingQueue::max_jobs() const {
  const size_t threads = context_.node.cpu.size();
  return threads + std::max<size_t>(threads / 4, 1);
}

void ProcessingQueue::adjust_job_limit(const BoundProcessor& bound) {
  const bool was_limited = std::exchange(has_hit_job_limit_, false);
  if (!std::ranges::all_of(bound.required, &ChannelRunner::has_room)) {
    job_limit_ = std::max(job_limit_ - 1, kMinJobs);
  } else if (was_limited) {
    job_limit_ = std::min(job_limit_ + 1, max_jobs());
  }
}

bool ProcessingQueue::may_run_on_loop(const Processor& processor) {
  if (!jobs_.empty() || !processor.is_light()) return false;
  if (since(period_start_) >= kLoopPeriod) {
    period_start_ = now();
    time_on_loop_ = {};
  }
  return time_on_loop_ < kMaxTimeOnLoop;
}

bool ProcessingQueue::has_room(const BoundProcessor& bound) const {
  has_hit_job_limit_ |= jobs_.size() >= job_limit_;
  const bool is_held_up = rejected_batches_ >= kMaxRejectedBatches ||
                          unacknowledged_.size() >= kMaxUnacknowledged ||
                          !std::ranges::all_of(bound.required, &ChannelRunner::has_room);
  if (is_held_up && running_) delay_.note_blocked();
  if (is_held_up || jobs_.size() >= job_limit_) return false;
  return std::ranges::all_of(bound.required, [&](const ChannelRunner* channel) {
    return bound.processor.is_light() || channel->pending_jobs <= max_jobs();
  });
}

void ProcessingQueue::drop(std::string_view reason, uint64_t events) {
  count(events, {});
  context_.counters.dropped[std::string(reason)] += events;
}

void ProcessingQueue::push(const std::shared_ptr<const BoundProcessor>& bound, std::unique_ptr<Batch> batch,
                           Callback on_safe, bool can_reread, bool is_replay) {
  if (batch->received == 0) batch->received = epoch_millis();
  if (!on_safe) on_safe = [] {};
  context_.taps.publish("sources", source_, *batch);
  const size_t events = batch->events.size();
  if (!is_replay && may_run_on_loop(bound->processor)) {
    const Instant start = now();
    Processor::Outcome outcome = bound->processor.run(std::move(batch));
    if (events >= kMinEventsForWorker) time_on_loop_ += now() - start;
    return distribute(*bound, events, std::move(outcome), std::move(on_safe), can_reread);
  }
  if (!is_replay) delay_.note_batch(batch->footprint());
  add_job(bound, std::move(batch), std::move(on_safe), can_reread, {.is_replay = is_replay});
}

void ProcessingQueue::set_running(std::shared_ptr<const BoundProcessor> bound, bool can_reread) {
  running_ = bound && bound->processor.has_serial_stage() ? std::move(bound) : nullptr;
  if (running_ && can_reread) delay_.resume_from_disk();
  expiry_timer_.cancel();
  schedule_expiry();
}

void ProcessingQueue::flush(const std::shared_ptr<const BoundProcessor>& bound,
                            std::vector<const void*> kept_states) {
  add_job(bound, std::make_unique<Batch>(), [] {}, false,
          {.is_last = true, .kept_states = std::move(kept_states)});
}

void ProcessingQueue::schedule_expiry() {
  const std::optional<Instant> due = running_ ? running_->processor.next_expiry() : std::nullopt;
  if (!due || (expiry_timer_.is_pending() && *due + kMinExpiryDelay >= expiry_at_)) return;
  expiry_at_ = std::max(*due, now() + kMinExpiryDelay);
  expiry_timer_.start(std::chrono::ceil<Millis>(expiry_at_ - now()), [this] {
    // A job that is under way calls this again when it ends.
    if (jobs_.empty()) add_job(running_, std::make_unique<Batch>(), [] {}, false, {});
  });
}

void ProcessingQueue::add_job(const std::shared_ptr<const BoundProcessor>& bound,
                              std::unique_ptr<Batch> batch, Callback on_safe, bool can_reread,
                              Processor::RunSettings settings) {
  if (has_abandoned_jobs_) return;
  if (batch->received == 0) batch->received = epoch_millis();
  settings.behind_since = delay_.behind_since();
  for (const auto& channel : bound->channels) ++channel->pending_jobs;
  Job& job = jobs_.emplace_back(Job{bound, nullptr, batch->events.size(), std::move(on_safe)});
  job.received = batch->received;
  job.original = can_reread ? nullptr : keep_original(batch);
  job.work = std::make_shared<Work>(bound->processor, std::move(batch), std::move(settings));
  job.is_past_serial_stage = job.work->run.is_past_serial_stage();
  start_jobs();
}

void ProcessingQueue::start_jobs() {
  bool is_turn = true;  // all jobs before this one are past their serial stage
  for (size_t i = 0; i < std::min(jobs_.size(), max_jobs()); ++i) {
    Job& job = jobs_[i];
    if (!job.is_running && !job.is_done && (is_turn || !job.work->run.is_at_serial_stage())) run_slice(job);
    is_turn &= job.is_past_serial_stage;
  }
}

// `job` stays valid, since adding to or removing from a deque's ends does not move its other elements.
void ProcessingQueue::run_slice(Job& job) {
  job.is_running = true;
  workers_.run([work = job.work] { work->outcome = work->run.advance(kTimeSlice); },
               lifetime_.guard([this, &job](const std::optional<Error>& failure) {
                 ROLLWAY_CHECK(!failure);
                 if (has_abandoned_jobs_) return;
                 job.is_running = false;
                 job.is_past_serial_stage = job.work->run.is_past_serial_stage();
                 job.is_done = job.work->outcome.has_value();
                 job.is_done ? finish_jobs() : start_jobs();
               }));
}

// Jobs finish in any order, and leave the queue in their original one.
void ProcessingQueue::finish_jobs() {
  while (!jobs_.empty() && jobs_.front().is_done) {
    Job job = std::move(jobs_.front());
    jobs_.pop_front();
    for (const auto& channel : job.bound->channels) --channel->pending_jobs;
    if (job.bound->processor.has_serial_stage() && job.events > 0)
      job.on_safe = track_order(job.received, job.work->outcome->has_held_back, std::move(job.on_safe));
    distribute(*job.bound, job.events, std::move(*job.work->outcome), std::move(job.on_safe), !job.original);
    adjust_job_limit(*job.bound);
  }
  start_jobs();
  schedule_expiry();
  context_.on_progress();
}

// Returns what to call once the batch's own events are safe.
Callback ProcessingQueue::track_order(int64_t received, bool waits, Callback on_safe) {
  const AckFlag is_safe = std::make_shared<bool>(false);
  unacknowledged_.push({received, waits ? std::exchange(on_safe, nullptr) : nullptr}, is_safe);
  const Callback release = lifetime_.guard([this] {
    const bool was_full = unacknowledged_.size() >= kMaxUnacknowledged;
    unacknowledged_.pop_acknowledged([this](Unacknowledged& batch) {
      delay_.note_safe(batch.received);
      if (batch.on_safe) context_.node.loop.post(std::move(batch.on_safe));
    });
    if (was_full || unacknowledged_.empty()) context_.on_progress();
  });
  return [is_safe, on_safe = std::move(on_safe), release] {
    *is_safe = true;
    if (on_safe) on_safe();
    release();
  };
}

void ProcessingQueue::save_unprocessed() {
  has_abandoned_jobs_ = true;
  uint64_t saved = 0;
  const Instant deadline = now() + kMaskingTimeout;
  for (Job& job : std::exchange(jobs_, {})) {
    if (!job.original || job.events == 0) continue;
    Processor::Outcome outcome = job.bound->processor.make_dead_letters(job.original, deadline);
    count(job.events, outcome);
    Rejection& rejection = outcome.rejections.front();
    saved += rejection.batch->events.size();
    rejection.cause.awaits = path();
    reject(std::move(rejection), std::move(job.on_safe), /*can_reread=*/false);
  }
  if (saved == 0) return;
  log::warning(
      "{}: {}: {} events are still in the interceptors; they wait in the dead letters for the next start",
      context_.topology, path(), saved);
}

void ProcessingQueue::report_unsaved() const {
  if (rejected_events_ == 0) return;
  context_.node.report_unsaved(
      Error("{}: {}: {} dead letters could not be stored; {}", context_.topology, path(), rejected_events_,
            unrecoverable_events_ > 0 ? fmt::format("{} events are lost", unrecoverable_events_)
                                      : "the next start repeats the events that followed them"));
}

// Counts events as `in`, and those of them that the processor removed.
void ProcessingQueue::count(size_t events, const Processor::Outcome& outcome) {
  EventCounters& counters = context_.counters;
  in_ += events;
  counters.in += events;
  counters.filtered += outcome.filtered;
  counters.filtered_debug += outcome.filtered_debug;
  if (outcome.dropped > 0) counters.dropped["interceptor_failed"] += outcome.dropped;
  if (outcome.unrouted > 0) counters.dropped["unrouted"] += outcome.unrouted;
}

// Hands a processed batch to its channels and the dead letters. The source is acknowledged once every
// required channel and every rejection is safe. An optional channel is not waited for, and drops when full.
void ProcessingQueue::distribute(const BoundProcessor& bound, size_t events, Processor::Outcome outcome,
                                 Callback on_safe, bool can_reread) {
  count(events, outcome);
  size_t outputs = outcome.filtered + outcome.dropped + outcome.unrouted;
  for (const Rejection& rejection : outcome.rejections) outputs += rejection.batch->events.size();
  for (const Processor::Route& route : outcome.routes) outputs += route.batch->events.size();
  context_.counters.copied += outputs - events;

  const size_t required = std::ranges::count_if(outcome.routes, &Processor::Route::required);
  std::shared_ptr<SourceCopy> copy;
  if (!can_reread) {
    copy = std::make_shared<SourceCopy>(SourceCopy{.is_gone = true});
  } else if (required < outcome.routes.size()) {
    copy = track_copy(on_safe);
  }
  const size_t parts = required + outcome.rejections.size();
  if (parts == 0) context_.node.loop.post(on_safe);
  const Callback on_part_safe = parts == 0 ? nullptr : after_calls(parts, std::move(on_safe));
  for (Processor::Route& route : outcome.routes) {
    ChannelRunner& runner = *bound.channels[route.channel];
    if (route.required) {
      runner.put(std::move(route.batch), on_part_safe, can_reread ? nullptr : copy);
    } else if (runner.has_room()) {
      runner.put(std::move(route.batch), nullptr, copy);
    } else if (context_.is_stopping && !can_reread) {
      // A draining source emits a burst, which a stop saves to disk rather than drops.
      runner.channel().start_saving();
      runner.put(std::move(route.batch), nullptr, copy);
    } else {
      context_.counters.dropped["optional_channel_full"] += route.batch->events.size();
    }
  }
  for (Rejection& rejection : outcome.rejections) reject(std::move(rejection), on_part_safe, can_reread);
}

void ProcessingQueue::reject(Rejection rejection, Callback on_safe, bool can_reread) {
  const size_t events = rejection.batch->events.size();
  const size_t unrecoverable = can_reread ? 0 : events;
  ++rejected_batches_;
  rejected_events_ += events;
  unrecoverable_events_ += unrecoverable;
  Callback note_stored = lifetime_.guard([this, events, unrecoverable, reason = rejection.cause.reason] {
    --rejected_batches_;
    rejected_events_ -= events;
    unrecoverable_events_ -= unrecoverable;
    context_.counters.dead_lettered[reason] += events;
    context_.on_progress();
  });
  context_.dead_letters.put({context_.topology, "", source_}, std::move(rejection),
                            [note_stored = std::move(note_stored), on_safe = std::move(on_safe)] {
                              note_stored();
                              on_safe();
                            });
}

}  // namespace rollway::pipeline
