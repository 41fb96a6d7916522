#include "node/pipeline/channel_runner.h"

#include <algorithm>

#include "node/channels/dead_letters.h"
#include "node/pipeline/join.h"
#include "shared/log/log.h"

namespace rollway::pipeline {
namespace {

// How long a new sink waits for its predecessor's batches, to keep their order.
constexpr Millis kHandover = 1s;
// How often deadlines are looked at, while there are any.
constexpr Millis kTick = 100ms;
// For what sockets and pipes still hold at a stop.
constexpr uint64_t kDrainSpace = 8 * kMiB;

}  // namespace

ChannelRunner::ChannelRunner(Context& context, std::string name)
    : context_(context),
      name_(std::move(name)),
      channel_(context.node, context.topology, name_, context.counters,
               {[this] { wake(); }, context.on_progress}),
      timer_(context.node.loop) {}

void ChannelRunner::run(const Json& options, const Json& group, const std::set<std::string>& kept,
                        std::vector<std::unique_ptr<SinkRunner>> added) {
  state_ = State::kRunning;
  type_ = options["type"].text();
  channel_.configure(options);
  selector_ = SinkSelector(group);
  for (std::unique_ptr<SinkRunner>& slot : std::exchange(sinks_, {})) {
    if (kept.contains(slot->name())) {
      sinks_.push_back(std::move(slot));
    } else {
      retire(std::move(slot));
    }
  }
  for (std::unique_ptr<SinkRunner>& slot : added) sinks_.emplace_back(std::move(slot))->start();
  for (const std::unique_ptr<SinkRunner>& slot : sinks_) slot->rank = selector_.rank(slot->name());
  std::sort(sinks_.begin(), sinks_.end(), [](const auto& a, const auto& b) { return a->rank > b->rank; });
  wake();
}

void ChannelRunner::retire(std::unique_ptr<SinkRunner> slot) {
  slot->retired_at = now();
  retired_.push_back(std::move(slot));
}

void ChannelRunner::remove() {
  state_ = State::kDraining;
  removed_at_ = now();
  is_held_ = false;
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

void ChannelRunner::hold(bool is_held) {
  if (std::exchange(is_held_, is_held) && !is_held) wake();
}

void ChannelRunner::put(BatchPtr batch, Callback on_safe, std::shared_ptr<channels::SourceCopy> copy) {
  context_.taps.show("channels", name_, *batch);
  channel_.put(std::move(batch), std::move(on_safe), std::move(copy));
  // Interceptors can take longer over a batch than its channel takes to strand.
  if (state_ == State::kStranded) channel_.strand([] {});
}

uint64_t ChannelRunner::space_for_stop() const {
  return expects_only_copies_ ? channel_.memory_limit() + kDrainSpace : 0;
}

bool ChannelRunner::has_work() const {
  if (rejected_loans_ > 0 || (is_syncing() && !channel_.has_write_trouble())) return true;
  return !is_stuck() && (loans_ > 0 || (!is_held_ && channel_.queued() > channel_.left()));
}

void ChannelRunner::report_unsaved() const {
  if (rejected_loans_ == 0) return;
  context_.node.report_unsaved(Error(
      "{}: channels.{}: the dead letters of {} batches could not be stored; the next start repeats events",
      context_.topology, name_, rejected_loans_));
}

void ChannelRunner::settle(uint64_t id, size_t delivered, BatchPtr unsent,
                           std::vector<Rejection> rejections) {
  if (rejections.empty()) {
    end_loan(id, delivered, std::move(unsent));
    return;
  }
  std::map<std::string, uint64_t> reasons;
  for (const Rejection& rejection : rejections)
    reasons[rejection.cause.reason] += rejection.batch->events.size();
  ++rejected_loans_;
  if (unsent) ++returning_;
  const Callback on_safe = after_calls(rejections.size(), lifetime_.guard([=, this] {
    for (const auto& [reason, events] : reasons) context_.counters.dead_lettered[reason] += events;
    --rejected_loans_;
    if (unsent) --returning_;
    end_loan(id, delivered, unsent);
  }));
  for (Rejection& rejection : rejections) {
    context_.node.resource<channels::DeadLetters>().put({context_.topology, name_, ""}, std::move(rejection),
                                                        on_safe);
  }
  wake();
}

void ChannelRunner::end_loan(uint64_t id, size_t delivered, BatchPtr unsent) {
  --loans_;
  if (delivered > 0) silences_ = 0;
  context_.counters.out += delivered;
  channel_.settle(id, std::move(unsent));
  wake();
}

// Sinks call in from anywhere, so the work is left to a later turn of the loop.
void ChannelRunner::wake() {
  if (std::exchange(is_awake_, true)) return;
  context_.node.loop.post(lifetime_.guard([this] {
    is_awake_ = false;
    step();
  }));
}

void ChannelRunner::step() {
  advance_removal();
  see_out_retired();
  rescue_loans();
  lend();
  if (state_ != State::kRunning) context_.on_progress();
  const bool is_leaving = state_ == State::kDraining || state_ == State::kRecalling;
  const bool has_failed = std::any_of(sinks_.begin(), sinks_.end(), [](const auto& slot) {
    return since(slot->candidate().health.failed_at) <= SinkSelector::kPause;
  });
  const bool has_deadlines =
      is_leaving || has_failed || !retired_.empty() || (sinks_.size() > 1 && channel_.queued() > 0);
  if (has_deadlines && !timer_.is_pending()) timer_.start(kTick, [this] { step(); });
}

void ChannelRunner::advance_removal() {
  if (state_ == State::kDraining && since(removed_at_) >= kGrace) {
    state_ = State::kRecalling;
    for (std::unique_ptr<SinkRunner>& slot : std::exchange(sinks_, {})) retire(std::move(slot));
  }
  if (state_ != State::kRecalling || loans_ > 0) return;
  state_ = State::kStranded;
  channel_.strand(lifetime_.guard([this] {
    if (state_ != State::kStranded || channel_.queued() == 0) return;
    log::warning(
        "{}: channels.{}: {} events are stranded on disk; bring the channel back, or see `rollwayd queue`",
        context_.topology, name_, channel_.queued());
    context_.on_change();
  }));
}

void ChannelRunner::see_out_retired() {
  for (const std::unique_ptr<SinkRunner>& slot : retired_) {
    const bool is_due =
        slot->has_trouble() || since(slot->retired_at) >= kGrace || state_ == State::kRecalling;
    if (is_due && !shares_route(*slot)) slot->recall();
  }
  std::erase_if(retired_, [](const auto& slot) { return !slot->has_loans(); });
}

bool ChannelRunner::shares_route(const SinkRunner& retired) const {
  // A successor that is being passed over for its trouble is no reason to leave batches in that queue.
  const bool is_passed_over = sinks_.size() > 1 && retired.has_trouble() && !is_stuck();
  return !retired.route().empty() && !is_passed_over &&
         std::any_of(sinks_.begin(), sinks_.end(),
                     [&retired](const auto& slot) { return slot->route() == retired.route(); });
}

// Takes batches from a member that has failed, if another could do better.
void ChannelRunner::rescue_loans() {
  if (sinks_.size() < 2 || loans_ == 0) return;
  const std::optional<Millis> timeout = selector_.timeout(silences_);
  for (const std::unique_ptr<SinkRunner>& slot : sinks_) {
    const bool is_silent = timeout && slot->silence() >= *timeout;
    if (!slot->has_loans() || !(is_silent || slot->has_trouble())) continue;
    const bool has_rival = std::any_of(sinks_.begin(), sinks_.end(), [&slot](const auto& other) {
      return other != slot && !other->has_trouble() && other->candidate().is_ready;
    });
    // A sink with trouble that is being tried again gets a moment to show that it is over.
    if (!has_rival || (!is_silent && slot->candidate().is_ready && slot->silence() < kHandover)) continue;
    if (is_silent) ++silences_;
    slot->give_up_on(is_silent ? fmt::format("acknowledged nothing for {}", format_duration(*timeout)) : "");
  }
}

bool ChannelRunner::must_wait() const {
  return is_held_ || returning_ > 0 ||
         std::any_of(retired_.begin(), retired_.end(), [this](const auto& slot) {
           return since(slot->retired_at) < kHandover && !shares_route(*slot);
         });
}

void ChannelRunner::lend() {
  if (sinks_.empty() || must_wait()) return;
  const Instant at = now();
  while (returning_ == 0) {
    candidates_.clear();
    for (const std::unique_ptr<SinkRunner>& slot : sinks_) candidates_.push_back(slot->candidate());
    const std::optional<size_t> chosen = selector_.choose(candidates_, at);
    if (!chosen) return;
    std::optional<Delivery> delivery = channel_.take();
    if (!delivery) return;
    ++loans_;
    selector_.note_sent(*chosen);
    sinks_[*chosen]->send(std::move(*delivery));
  }
}

bool ChannelRunner::is_stuck() const {
  return std::all_of(sinks_.begin(), sinks_.end(), [](const auto& slot) { return slot->has_trouble(); });
}

void ChannelRunner::report(status::Topology& status) const {
  if (state_ >= State::kClosing) return;
  status::Channel& channel = status.channels[name_];
  channel.type = type_.empty() ? "file" : type_;
  channel.stranded = state_ == State::kStranded;
  channel.draining = !channel.stranded && state_ != State::kRunning;
  channel_.report(channel);
  if (state_ != State::kRunning) return;
  for (const std::unique_ptr<SinkRunner>& slot : sinks_) status.sinks[slot->name()] = slot->status();
}

}  // namespace rollway::pipeline
