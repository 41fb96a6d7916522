#include "node/pipeline/pipeline.h"

#include <algorithm>

#include "node/pipeline/join.h"
#include "shared/base/text.h"
#include "shared/log/log.h"

namespace rollway::pipeline {
namespace {

template <typename Map, typename Predicate>
bool any_value(const Map& map, Predicate predicate) {
  return std::any_of(map.begin(), map.end(), [&](const auto& entry) { return predicate(*entry.second); });
}

int64_t total_of(const std::map<std::string, int64_t>& by_reason) {
  int64_t total = 0;
  for (const auto& [reason, count] : by_reason) total += count;
  return total;
}

}  // namespace

Pipeline::Pipeline(Node& node, const Factories& factories, std::string name, Callback on_change)
    : factories_(factories),
      context_{node, std::move(name), {}, [this] { review_soon(); }, std::move(on_change)},
      timer_(node.loop) {
  for (const std::string& channel : channels::stored_channels(node.settings.data_dir, context_.topology)) {
    try {
      open_channel(channel);
    } catch (const Error& error) {
      // A version that names the channel is rejected for this. Others need not suffer.
      log::error("{}: channels.{}: {}", context_.topology, channel, error.what());
    }
  }
}

Pipeline::~Pipeline() {
  for (const auto& [name, slot] : sources_) {
    slot->stop();
    slot->end_draining();
  }
}

const std::shared_ptr<ChannelRunner>& Pipeline::open_channel(const std::string& channel) {
  const auto found = channels_.find(channel);
  if (found != channels_.end()) return found->second;
  return channels_.emplace(channel, std::make_shared<ChannelRunner>(context_, channel)).first->second;
}

ChannelRunner* Pipeline::find_runner(const std::string& channel) const {
  const auto found = channels_.find(channel);
  return found == channels_.end() ? nullptr : found->second.get();
}

// It never waits for room: the channel may be full of events that wait for the quota that this frees.
channels::DeadLetters::Offer Pipeline::replay(const channels::LetterOrigin& origin, BatchPtr batch,
                                              Callback on_safe) {
  using enum channels::DeadLetters::Offer;
  if (context_.is_stopping) return kGone;
  if (!origin.channel.empty()) {
    if (!topology_.channels.contains(origin.channel)) return kGone;
    ChannelRunner& lane = *find_runner(origin.channel);
    context_.counters.in += batch->events.size();
    lane.put(std::move(batch), std::move(on_safe));
    return kTaken;
  }
  if (!topology_.sources.contains(origin.source)) return kGone;
  sources_.at(origin.source)->replay(batch, std::move(on_safe));
  return kTaken;
}

std::shared_ptr<void> Pipeline::tap(const std::string& point, Taps::Observer observer) {
  std::vector<std::string> points;
  for (const topology::Change& component : topology::diff(topology_, topology_)) {
    if (component.kind != topology::ComponentKind::kSinkGroup) points.push_back(component.path());
  }
  if (std::find(points.begin(), points.end(), point) == points.end()) {
    throw Error("{} has no point {}; {}", context_.topology, quote(point), suggest(point, points));
  }
  return context_.taps.add(point, std::move(observer));
}

void Pipeline::explain(const std::string& path, std::vector<status::FileReader>& readers) const {
  for (const auto& [name, slot] : sources_) {
    if (auto reader = slot->is_running() ? slot->explain(path) : std::nullopt) readers.push_back(*reader);
  }
}

void Pipeline::review_soon() {
  if (std::exchange(is_review_due_, true)) return;
  context_.node.loop.post(lifetime_.guard([this] {
    is_review_due_ = false;
    if (has_leftovers_ && !context_.is_stopping) sweep();
    resume_sources();
  }));
}

// Lets go of removed parts that have finished, and frees the new parts that were held behind them.
void Pipeline::sweep() {
  using enum ChannelRunner::State;
  std::erase_if(sources_,
                [](const auto& entry) { return !entry.second->is_running() && !entry.second->is_busy(); });
  if (!any_value(sources_,
                 [](const SourceRunner& slot) { return !slot.is_running() && slot.is_processing(); })) {
    for (const auto& [name, slot] : sources_) slot->hold(false);
  }
  for (const auto& [name, lane] : channels_) {
    const bool is_unwired = lane.use_count() == 1;
    if (lane->state() != kRunning && lane->state() < kClosing && lane->is_empty() && is_unwired)
      lane->close();
  }
  if (std::erase_if(channels_, [](const auto& entry) { return entry.second->state() == kClosed; }) > 0) {
    update_reserve();
    context_.on_change();
  }
  const auto may_be_overtaken = [](const ChannelRunner& lane) {
    return lane.state() == kDraining && !lane.is_stuck();
  };
  if (!any_value(channels_, may_be_overtaken)) {
    for (const auto& [name, lane] : channels_) lane->hold(false);
  }
  has_leftovers_ = channels_.size() > topology_.channels.size() || sources_.size() > topology_.sources.size();
  // A stranded channel can be emptied by a command, which tells nobody.
  if (has_leftovers_) timer_.start(1s, [this] { review_soon(); });
}

// Sources that drain go first, and then the one that has waited longest.
void Pipeline::resume_sources() {
  std::vector<std::pair<Instant, SourceRunner*>> waiting;
  for (const auto& [name, slot] : sources_) {
    for (ChannelRunner* lane : context_.is_stopping ? slot->awaited_lanes() : std::vector<ChannelRunner*>()) {
      if (!waits_for_sinks_ || lane->is_stuck() || lane->is_durable()) lane->channel().start_saving();
    }
    slot->resume_draining();
    if (const std::optional<Instant> start = slot->waits_since()) waiting.emplace_back(*start, slot.get());
  }
  std::sort(waiting.begin(), waiting.end());
  for (const auto& [start, slot] : waiting) slot->resume();
}

void Pipeline::update_reserve() {
  uint64_t bytes = 0;
  for (const auto& [name, lane] : channels_) bytes += lane->space_for_stop();
  context_.node.resource<storage::DiskReserve>().set_need(context_.topology, bytes);
}

void Pipeline::stop_sources() {
  context_.is_stopping = true;
  dropped_before_stop_ = context_.counters.dropped;
  for (const auto& [name, slot] : sources_) slot->stop();
  // A backlog on disk can wait for the next start.
  for (const auto& [name, lane] : channels_)
    lane->hold(lane->is_durable() && !lane->channel().has_write_trouble());
  review_soon();
}

void Pipeline::stop_waiting_for_sinks() {
  waits_for_sinks_ = false;
  review_soon();
}

void Pipeline::stop_lending() {
  for (const auto& [name, slot] : sources_) slot->end_draining();
  for (const auto& [name, lane] : channels_) lane->hold(true);
}

bool Pipeline::has_work() const {
  return any_value(sources_, [](const SourceRunner& slot) { return slot.is_busy(); }) ||
         any_value(channels_, [](const ChannelRunner& lane) { return lane.has_work(); });
}

void Pipeline::close(const Callback& done) {
  for (const auto& [name, slot] : sources_) slot->save_unprocessed();
  const Callback closed = after_calls(channels_.size() + 1, done);
  for (const auto& [name, lane] : channels_) lane->channel().stop(closed);
  closed();
}

bool Pipeline::is_storing_letters() const {
  return any_value(sources_, [](const SourceRunner& slot) { return slot.queued() > 0; }) ||
         any_value(channels_, [](const ChannelRunner& lane) { return lane.is_storing_letters(); });
}

void Pipeline::report_unsaved() const {
  // Nobody will see the counters again.
  for (const auto& [reason, count] : context_.counters.dropped) {
    const auto before = dropped_before_stop_.find(reason);
    const uint64_t events = count - (before == dropped_before_stop_.end() ? 0 : before->second);
    if (events > 0)
      log::warning("{}: {} events were dropped during the stop, for the reason {}", context_.topology, events,
                   reason);
  }
  for (const auto& [name, slot] : sources_) slot->report_unsaved();
  for (const auto& [name, lane] : channels_) lane->report_unsaved();
}

bool Pipeline::is_finished() const {
  return !any_value(sources_, [](const SourceRunner& slot) {
    return slot.is_busy() || !slot.is_exhausted();
  }) && !any_value(channels_, [](const ChannelRunner& lane) {
    return lane.state() != ChannelRunner::State::kStranded && !lane.is_empty();
  });
}

status::Events Pipeline::events() const {
  const EventCounters& counters = context_.counters;
  int64_t queued = 0;
  for (const auto& [name, slot] : sources_) queued += slot->queued();
  for (const auto& [name, lane] : channels_) queued += lane->channel().queued();
  return {counters.in,
          counters.copied,
          counters.out,
          queued,
          counters.filtered,
          total_of(counters.dead_lettered),
          total_of(counters.dropped)};
}

void Pipeline::report(status::Topology& status) const {
  status.events = events();
  status.dropped = context_.counters.dropped;
  status.dead_lettered = context_.counters.dead_lettered;
  for (const auto& [name, slot] : sources_) {
    if (slot->is_running()) status.sources[name] = slot->status();
  }
  for (const auto& [name, lane] : channels_) lane->report(status);
}

}  // namespace rollway::pipeline
