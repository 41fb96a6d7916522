#include "node/pipeline/channel_runner.h"

#include "node/pipeline/after_calls.h"
#include "shared/log/log.h"

namespace rollway::pipeline {
namespace {

// How long retired sinks and removed channels get to finish.
constexpr Millis kDrainTimeout = 5s;
// How long a new sink waits for the batches of the sink that it replaces, to keep their order.
constexpr Millis kHandoverTimeout = 1s;
// How often deadlines are checked, while there are any.
constexpr Millis kTick = 100ms;
// Disk space for what sockets and pipes still hold at a stop.
constexpr uint64_t kDrainSpace = 8 * kMiB;

}  // namespace

ChannelRunner::ChannelRunner(Context& context, std::string name)
    : context_(context),
      name_(std::move(name)),
      channel_(context.node, context.topology, name_, context.counters,
               {[this] { wake(); }, context.on_progress}) {}

void ChannelRunner::run(const Json& options, const Json& group, Sinks sinks) {
  state_ = State::kRunning;
  type_ = topology::type_of(options);
  channel_.configure(options);
  selector_ = SinkSelector(group);
  retire_sinks(sinks.kept);
  for (auto& sink : sinks.added) sinks_.emplace_back(std::move(sink))->start();
  std::ranges::sort(sinks_, std::greater(),
                    [this](const auto& sink) { return selector_.rank(sink->name()); });
  wake();
}

void ChannelRunner::retire_sinks(const std::set<std::string>& kept) {
  for (auto& sink : std::exchange(sinks_, {})) {
    const bool is_kept = kept.contains(sink->name());
    if (!is_kept) sink->retire();
    (is_kept ? sinks_ : retired_).push_back(std::move(sink));
  }
}

void ChannelRunner::remove() {
  state_ = State::kDraining;
  removed_at_ = now();
  is_paused_ = false;
  wake();
}

void ChannelRunner::close() {
  state_ = State::kClosing;
  sinks_.clear();
  channel_.close(lifetime_.guard([this] {
    if (state_ == State::kClosing) state_ = State::kClosed;
    context_.on_progress();
  }));
}

void ChannelRunner::set_paused(bool is_paused) {
  is_paused_ = is_paused;
  wake();
}

void ChannelRunner::flush(Sink::Flush why) {
  for (const auto& sink : sinks_) sink->flush(why);
}

void ChannelRunner::put(BatchPtr batch, Callback on_safe, std::shared_ptr<channels::SourceCopy> copy) {
  context_.taps.publish("channels", name_, *batch);
  channel_.put(std::move(batch), std::move(on_safe), std::move(copy));
  // A batch can come out of slow interceptors after its channel was stranded. It must reach the disk too.
  if (state_ == State::kStranded) channel_.strand([] {});
}

uint64_t ChannelRunner::space_for_stop() const {
  return needs_space_for_stop_ ? channel_.memory_limit() + kDrainSpace : 0;
}

bool ChannelRunner::has_work() const {
  if (rejected_ > 0 || (is_syncing() && !channel_.has_write_trouble())) return true;
  if (std::ranges::any_of(sinks_,
                          [](const auto& sink) { return sink->has_staged() && !sink->has_trouble(); }))
    return true;
  return !is_stuck() && (in_flight_ > 0 || (!is_paused_ && channel_.queued() > channel_.left()));
}

void ChannelRunner::report_unsaved() const {
  if (rejected_ == 0) return;
  context_.node.report_unsaved(Error(
      "{}: channels.{}: the dead letters of {} batches could not be stored; the next start repeats events",
      context_.topology, name_, rejected_));
}

void ChannelRunner::complete(uint64_t id, size_t delivered, BatchPtr unsent,
                             std::vector<Rejection> rejections) {
  if (rejections.empty()) return release(id, delivered, std::move(unsent));
  std::map<std::string, uint64_t> by_reason;
  for (const auto& [cause, batch] : rejections) by_reason[cause.reason] += batch->events.size();
  ++rejected_;
  if (unsent) ++returning_;
  const Callback on_safe = after_calls(rejections.size(), lifetime_.guard([=, this] {
    for (const auto& [reason, events] : by_reason) context_.counters.dead_lettered[reason] += events;
    --rejected_;
    if (unsent) --returning_;
    release(id, delivered, unsent);
  }));
  for (Rejection& rejection : rejections)
    context_.dead_letters.put({context_.topology, name_, ""}, std::move(rejection), on_safe);
  wake();
}

void ChannelRunner::release(uint64_t id, size_t delivered, BatchPtr unsent) {
  --in_flight_;
  if (delivered > 0) timeouts_ = 0;
  context_.counters.out += delivered;
  channel_.end_delivery(id, std::move(unsent));
  wake();
}

void ChannelRunner::step() {
  advance_removal();
  recall_retired();
  fail_over();
  update_growth();
  dispatch();
  if (context_.is_stopping && pending_jobs == 0 && (is_paused_ || !channel_.has_waiting())) {
    flush(Sink::Flush::kEnd);
  } else if (in_flight_ > 0 && channel_.is_memory_full()) {
    flush(Sink::Flush::kChannelFull);
  }
  if (state_ != State::kRunning) context_.on_progress();
  const auto awaits_retry = [](const auto& sink) {
    return since(sink->health().failed_at) <= SinkSelector::kMinRetryDelay;
  };
  const bool has_deadlines = state_ == State::kDraining || state_ == State::kRecalling || !retired_.empty() ||
                             std::ranges::any_of(sinks_, awaits_retry) ||
                             std::ranges::any_of(sinks_, &SinkRunner::window_needs_tick) ||
                             (sinks_.size() > 1 && channel_.queued() > 0);
  if (has_deadlines && !timer_.is_pending()) timer_.start(kTick, [this] { step(); });
}

void ChannelRunner::advance_removal() {
  if (state_ == State::kDraining && since(removed_at_) >= kDrainTimeout) {
    state_ = State::kRecalling;
    retire_sinks({});
  }
  if (state_ != State::kRecalling || in_flight_ > 0) return;
  state_ = State::kStranded;
  channel_.strand(lifetime_.guard([this] {
    if (state_ != State::kStranded || channel_.queued() == 0) return;
    log::warning(
        "{}: channels.{}: {} events are stranded on disk; add the channel again, or see `rollwayd queue`",
        context_.topology, name_, channel_.queued());
    context_.on_change();
  }));
}

// A retired sink keeps its batches until it has trouble or time runs out, since a recall may duplicate them.
void ChannelRunner::recall_retired() {
  for (const auto& sink : retired_) {
    const bool is_due =
        sink->has_trouble() || sink->retired_for() >= kDrainTimeout || state_ == State::kRecalling;
    if (is_due && !has_successor(*sink, &SinkRunner::shares_destination_with)) sink->recall();
  }
  std::erase_if(retired_, [](const auto& sink) { return !sink->has_in_flight(); });
}

// With a successor on its queue the order is safe, and with one at its destination a recall gains nothing:
// see Sink::queue_key().
bool ChannelRunner::has_successor(const SinkRunner& retired, Likeness is_like) const {
  // When that queue has trouble and another member works, the batches should go to that member.
  if (sinks_.size() > 1 && retired.has_trouble() && !is_stuck()) return false;
  return std::ranges::any_of(sinks_, [&](const auto& sink) { return ((*sink).*is_like)(retired); });
}

// Recalls the batches of a member that has trouble or has timed out, if another member can take them.
void ChannelRunner::fail_over() {
  if (sinks_.size() < 2 || in_flight_ == 0) return;
  const std::optional<Millis> timeout = selector_.timeout(timeouts_);
  for (const auto& sink : sinks_) {
    const bool has_timed_out = timeout && sink->stalled_for() >= *timeout;
    if (!sink->has_in_flight() || !(has_timed_out || sink->has_trouble())) continue;
    const auto can_take_over = [&](const auto& other) {
      return other != sink && !other->has_trouble() && other->is_ready();
    };
    if (std::ranges::none_of(sinks_, can_take_over)) continue;
    if (has_timed_out) {
      ++timeouts_;
      sink->fail(fmt::format("acknowledged nothing for {}", format_duration(*timeout)));
    } else if (!sink->is_ready() || sink->stalled_for() >= kHandoverTimeout) {
      // A ready sink with trouble is being retried, so it was first given time to succeed.
      sink->fail(std::nullopt);
    }
  }
}

// The channel grows as much as the sink that has grown most.
void ChannelRunner::update_growth() {
  double growth = 1;
  for (const auto& sink : sinks_) {
    if (sink->window_needs_tick()) sink->tick_window(now());
    growth = std::max(growth, sink->window_growth());
  }
  const uint64_t space = needs_space_for_stop_ ? channel_.memory_for_growth(WindowController::kMaxGrowth) : 0;
  if (growth > 1 && space > 0) {
    // The reserve grows no more once a stop has begun.
    if (!(context_.is_stopping ? growth_reserve_.is_held() : growth_reserve_.acquire(space))) growth = 1;
  } else if (!channel_.is_over_memory_limit()) {
    growth_reserve_.release();
  }
  channel_.set_growth(growth);
}

void ChannelRunner::dispatch() {
  const auto is_handing_over = [this](const auto& sink) {
    return sink->retired_for() < kHandoverTimeout && !has_successor(*sink, &SinkRunner::shares_queue_with);
  };
  if (sinks_.empty() || is_paused_ || std::ranges::any_of(retired_, is_handing_over)) return;
  const Instant at = now();
  // A sink may settle from inside send(), so `returning_` and the candidates can change with each batch.
  while (returning_ == 0) {
    candidates_.clear();
    for (const auto& sink : sinks_)
      candidates_.push_back({sink->is_ready(), sink->has_trouble(), sink->health()});
    const std::optional<size_t> chosen = selector_.choose(candidates_, at);
    std::optional<Delivery> delivery = chosen ? channel_.take() : std::nullopt;
    if (!delivery) {
      if (chosen ? channel_.is_memory_full() : channel_.has_waiting())
        std::ranges::for_each(sinks_, &SinkRunner::note_window_full);
      return;
    }
    ++in_flight_;
    selector_.note_sent(*chosen);
    sinks_[*chosen]->send(std::move(*delivery));
  }
}

void ChannelRunner::report(status::Topology& status) const {
  if (state_ >= State::kClosing) return;
  status::Channel& channel = status.channels[name_];
  channel.type = type_.value_or("file");
  channel.stranded = state_ == State::kStranded;
  channel.draining = !channel.stranded && state_ != State::kRunning;
  channel_.report(channel);
  if (state_ != State::kRunning) return;
  for (const auto& sink : sinks_) status.sinks[sink->name()] = sink->status();
}

}  // namespace rollway::pipeline
