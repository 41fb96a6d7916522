#include "node/pipeline/source_runner.h"

#include <algorithm>

#include "node/channels/dead_letters.h"
#include "node/pipeline/join.h"
#include "shared/log/log.h"

namespace rollway::pipeline {
namespace {

// When the dead letters are this far behind, as with a full quota, the source slows.
constexpr size_t kMaxRefusedBatches = 4;
// A shorter wait for room is ordinary pacing, and not worth showing.
constexpr Millis kBlocked = 1s;
// After this long, a job goes to the back of the workers' queue.
constexpr Millis kSlice = 20ms;
// How long a stop runs unfinished events through interceptors that mask, to make their dead letters.
constexpr Millis kLastRun = 500ms;

// Interceptors change a batch's events in place. Returns them as they are now, and leaves `batch` a copy.
BatchPtr keep_original(std::unique_ptr<Batch>& batch) {
  std::vector<Event> events = std::exchange(batch->events, {});
  const BatchPtr memory = std::move(batch);
  batch = Batch::part_of(memory, events);
  return Batch::part_of(memory, std::move(events));
}

// Makes `on_safe` note that the source has let go of the batch, unless a stop relies on it to keep it.
std::shared_ptr<channels::SourceCopy> track_copy(Callback& on_safe) {
  auto copy = std::make_shared<channels::SourceCopy>();
  on_safe = [copy, acknowledge = std::move(on_safe)] {
    if (copy->is_needed) return;
    copy->is_gone = true;
    acknowledge();
  };
  return copy;
}

}  // namespace

SourceRunner::SourceRunner(Context& context, std::string name) : context_(context), name_(std::move(name)) {}

std::unique_ptr<SourceInstance> SourceRunner::build(const Factories& factories, const Json& options) {
  const auto make = factories.sources.find(options["type"].text());
  if (make == factories.sources.end())
    throw Error("this node has no {} source", options["type"].text()).at("type");
  auto port = std::make_unique<SourceInstance>(*this);
  port->source = make->second({context_.node, context_.topology, name_, options, *port});
  return port;
}

void SourceRunner::rewire(std::shared_ptr<const BoundProcessor> bound) {
  if (!running_) {
    next_wiring_ = std::move(bound);
    return;
  }
  for (size_t i = 0; i < bound->lanes.size(); ++i) {
    if (!running_->source->can_reread() || !bound->processor->channels()[i].paces)
      bound->lanes[i]->expect_only_copies();
  }
  running_->bound = std::move(bound);
}

void SourceRunner::start(std::unique_ptr<SourceInstance> port, std::string type) {
  type_ = std::move(type);
  running_ = std::move(port);
  rewire(std::move(next_wiring_));
  running_->source->start();
  context_.node.resource<channels::DeadLetters>().release(context_.topology, "", path());
}

void SourceRunner::stop() {
  if (!running_) return;
  if (running_->source->can_reread()) {
    running_->source->stop();
    running_.reset();
    return;
  }
  SourceInstance& port = *draining_.emplace_back(std::move(running_));
  port.is_draining = true;
  port.is_waiting = false;
  const Callback finish = port.lifetime.guard([this, &port] {
    port.source->stop();
    draining_.remove_if([&port](const auto& other) { return other.get() == &port; });
    context_.on_progress();
  });
  // The source is destroyed in a later turn, since it may say from anywhere that it is done.
  port.source->drain([&loop = context_.node.loop, finish] { loop.post(finish); });
}

void SourceRunner::end_draining() {
  for (const auto& port : draining_) port->source->stop();
  draining_.clear();
}

void SourceRunner::replay(const BatchPtr& batch, Callback on_safe) {
  emit(running_->bound, Batch::part_of(batch, batch->events), std::move(on_safe), true, true);
}

// One worker is always left over, so that a source with a ruinous regex cannot stall the others.
size_t SourceRunner::most_jobs() const { return std::max<size_t>(context_.node.cpu.count(), 2) - 1; }

bool SourceRunner::is_open(const SourceInstance& port) const {
  if (!port.bound || (is_held_ && !port.is_draining) || jobs_.size() >= most_jobs() ||
      refused_batches_ >= kMaxRefusedBatches)
    return false;
  const processing::Processor& processor = *port.bound->processor;
  for (size_t i = 0; i < port.bound->lanes.size(); ++i) {
    if (!processor.channels()[i].paces) continue;
    const ChannelRunner& lane = *port.bound->lanes[i];
    if (!lane.has_room() || (!processor.is_light() && lane.expected > most_jobs())) return false;
  }
  return true;
}

bool SourceRunner::has_room(SourceInstance& port) {
  if (is_open(port)) return true;
  if (std::exchange(port.is_waiting, true)) return false;
  port.waits_since = now();
  // A stop can make room, by saving to disk.
  if (port.is_draining) context_.on_progress();
  return false;
}

std::optional<Instant> SourceRunner::waits_since() const {
  return running_ && running_->is_waiting ? std::optional(running_->waits_since) : std::nullopt;
}

void SourceRunner::resume(SourceInstance& port) {
  if (!port.is_waiting || !is_open(port)) return;
  port.is_waiting = false;
  port.source->resume();
}

void SourceRunner::resume() {
  if (running_) resume(*running_);
}

void SourceRunner::resume_draining() {
  for (const auto& port : draining_) resume(*port);
}

std::vector<ChannelRunner*> SourceRunner::awaited_lanes() const {
  std::vector<ChannelRunner*> lanes;
  for (const auto& port : draining_) {
    for (size_t i = 0; port->is_waiting && i < port->bound->lanes.size(); ++i) {
      ChannelRunner& lane = *port->bound->lanes[i];
      if (port->bound->processor->channels()[i].paces && !lane.has_room()) lanes.push_back(&lane);
    }
  }
  return lanes;
}

void SourceRunner::emit(const std::shared_ptr<const BoundProcessor>& bound, std::unique_ptr<Batch> batch,
                        Callback on_safe, bool can_reread, bool is_replay) {
  if (batch->received == 0) batch->received = epoch_millis();
  context_.taps.show("sources", name_, *batch);
  const size_t events = batch->events.size();
  if (jobs_.empty() && bound->processor->is_light() && !is_replay) {
    distribute(*bound, events, bound->processor->run(std::move(batch)), std::move(on_safe), can_reread);
    return;
  }
  for (const std::shared_ptr<ChannelRunner>& lane : bound->lanes) ++lane->expected;
  BatchPtr original = can_reread ? nullptr : keep_original(batch);
  jobs_.push_back({bound, std::make_shared<Work>(*bound->processor, std::move(batch), is_replay), events,
                   std::move(on_safe), std::move(original)});
  start_jobs();
}

void SourceRunner::start_jobs() {
  while (started_jobs_ < std::min(jobs_.size(), most_jobs())) run_slice(jobs_[started_jobs_++]);
}

// A deque's elements stay where they are while its ends change.
void SourceRunner::run_slice(Job& job) {
  context_.node.cpu.run([work = job.work] { work->outcome = work->run.advance(kSlice); },
                        lifetime_.guard([this, &job](const std::optional<Error>& failure) {
                          ROLLWAY_CHECK(!failure);
                          if (has_given_up_) return;
                          if (!job.work->outcome) return run_slice(job);
                          job.is_done = true;
                          finish_jobs();
                        }));
}

void SourceRunner::finish_jobs() {
  while (!jobs_.empty() && jobs_.front().is_done) {
    Job job = std::move(jobs_.front());
    jobs_.pop_front();
    --started_jobs_;
    for (const std::shared_ptr<ChannelRunner>& lane : job.bound->lanes) --lane->expected;
    distribute(*job.bound, job.events, std::move(*job.work->outcome), std::move(job.on_safe), !job.original);
  }
  start_jobs();
  context_.on_progress();
}

void SourceRunner::save_unprocessed() {
  has_given_up_ = true;
  uint64_t saved = 0;
  const Instant deadline = now() + kLastRun;
  for (Job& job : std::exchange(jobs_, {})) {
    if (!job.original) continue;
    processing::Processor::Outcome outcome = job.bound->processor->set_aside(job.original, deadline);
    auto& [cause, letters] = outcome.refusals.front();
    saved += letters->events.size();
    in_ += job.events;
    context_.counters.in += job.events;
    context_.counters.filtered += outcome.filtered;
    if (outcome.dropped > 0) context_.counters.dropped["interceptor_failed"] += outcome.dropped;
    refuse(
        {{cause.reason, cause.detail, path()}, std::move(letters)},
        job.on_safe ? std::move(job.on_safe) : [] {}, false);
  }
  if (saved == 0) return;
  log::warning(
      "{}: {}: {} events are still in the interceptors; they wait in the dead letters for the next start",
      context_.topology, path(), saved);
}

void SourceRunner::report_unsaved() const {
  if (refused_events_ == 0) return;
  context_.node.report_unsaved(
      Error("{}: {}: {} dead letters could not be stored; {}", context_.topology, path(), refused_events_,
            refused_only_copies_ > 0 ? fmt::format("{} events are lost", refused_only_copies_)
                                     : "the next start repeats the events that followed them"));
}

void SourceRunner::distribute(const BoundProcessor& bound, size_t events,
                              processing::Processor::Outcome outcome, Callback on_safe, bool can_reread) {
  EventCounters& counters = context_.counters;
  size_t holders = outcome.refusals.size();
  size_t placed = outcome.filtered + outcome.dropped + outcome.unrouted;
  for (const Rejection& refusal : outcome.refusals) placed += refusal.batch->events.size();
  for (const processing::Processor::Route& route : outcome.routes) {
    placed += route.batch->events.size();
    if (route.required) ++holders;
  }
  in_ += events;
  counters.in += events;
  counters.copied += placed - events;
  counters.filtered += outcome.filtered;
  if (outcome.dropped > 0) counters.dropped["interceptor_failed"] += outcome.dropped;
  if (outcome.unrouted > 0) counters.dropped["unrouted"] += outcome.unrouted;

  if (!on_safe) on_safe = [] {};
  std::shared_ptr<channels::SourceCopy> copy;
  if (!can_reread) {
    copy = std::make_shared<channels::SourceCopy>(channels::SourceCopy{.is_gone = true});
  } else if (!std::ranges::all_of(outcome.routes, &processing::Processor::Route::required)) {
    copy = track_copy(on_safe);
  }
  if (holders == 0) context_.node.loop.post(on_safe);
  const Callback release = holders == 0 ? nullptr : after_calls(holders, std::move(on_safe));
  for (processing::Processor::Route& route : outcome.routes) {
    ChannelRunner& lane = *bound.lanes[route.channel];
    // A drain comes as a burst, which at a stop is saved and not dropped.
    const bool overflows_to_disk = context_.is_stopping && !can_reread && !route.required && !lane.has_room();
    if (overflows_to_disk) lane.channel().start_saving();
    if (route.required || overflows_to_disk || lane.has_room()) {
      lane.put(std::move(route.batch), route.required ? release : nullptr,
               route.required && can_reread ? nullptr : copy);
    } else {
      counters.dropped["optional_channel_full"] += route.batch->events.size();
    }
  }
  for (Rejection& rejection : outcome.refusals) refuse(std::move(rejection), release, can_reread);
}

void SourceRunner::refuse(Rejection rejection, Callback on_safe, bool can_reread) {
  const size_t events = rejection.batch->events.size();
  const size_t only_copies = can_reread ? 0 : events;
  ++refused_batches_;
  refused_events_ += events;
  refused_only_copies_ += only_copies;
  Callback count = lifetime_.guard([this, events, only_copies, reason = rejection.cause.reason] {
    --refused_batches_;
    refused_events_ -= events;
    refused_only_copies_ -= only_copies;
    context_.counters.dead_lettered[reason] += events;
    context_.on_progress();
  });
  context_.node.resource<channels::DeadLetters>().put(
      {context_.topology, "", name_}, std::move(rejection),
      [count = std::move(count), on_safe = std::move(on_safe)] {
        count();
        on_safe();
      });
}

void SourceRunner::drop(std::string_view reason, uint64_t events) {
  in_ += events;
  context_.counters.in += events;
  context_.counters.dropped[std::string(reason)] += events;
}

std::optional<status::FileReader> SourceRunner::explain(const std::string& path) const {
  std::optional<status::FileExplanation> file = running_->source->explain(path);
  if (!file) return std::nullopt;
  status::FileReader reader{context_.topology, name_, std::move(*file)};
  for (const auto& [channel, is_required] : running_->bound->processor->channels())
    reader.channels.push_back({channel, is_required});
  return reader;
}

status::Source SourceRunner::status() const {
  status::Source status{type_, static_cast<int64_t>(in_)};
  if (const std::optional<Instant> start = waits_since(); start && since(*start) >= kBlocked) {
    status.blocked_since = epoch_millis() - since(*start).count();
  }
  running_->bound->processor->report(status);
  running_->source->report(status);
  return status;
}

}  // namespace rollway::pipeline
