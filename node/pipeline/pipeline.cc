#include "node/pipeline/pipeline.h"

#include <algorithm>

#include "node/pipeline/after_calls.h"
#include "node/pipeline/node_values.h"
#include "node/runtime/prepare_jobs.h"
#include "shared/base/hash.h"
#include "shared/base/text.h"
#include "shared/catalog/sink_groups.h"
#include "shared/log/log.h"

namespace rollway::pipeline {
namespace {

using channels::DeadLetters;
using topology::Change;
using topology::ComponentKind;
using topology::Topology;
using enum Change::Action;
using enum ChannelRunner::State;

bool any_runner(const auto& runners, auto predicate) {
  return std::ranges::any_of(runners,
                             [&](const auto& entry) { return std::invoke(predicate, *entry.second); });
}

std::string channel_of(const Json& sink) {
  return topology::read_options<topology::SinkWiring>(sink).channel;
}

}  // namespace

Pipeline::Pipeline(Node& node, const Factories& factories, std::string name, Callback on_change)
    : factories_(factories),
      context_{node, std::move(name), [this] { deferred_step_.schedule(); }, std::move(on_change)} {
  for (const std::string& channel : channels::stored_channels(node.settings.data_dir, context_.topology)) {
    try {
      open_channel(channel);
    } catch (const Error& error) {
      // Only a version that names this channel is rejected, when it tries to open it again.
      log::error("{}: channels.{}: {}", context_.topology, channel, error.what());
    }
  }
}

Pipeline::~Pipeline() {
  for (const auto& [name, source] : sources_) {
    source->stop();
    source->abort_draining();
  }
}

const std::shared_ptr<ChannelRunner>& Pipeline::open_channel(const std::string& name) {
  if (!channels_.contains(name)) channels_.emplace(name, std::make_shared<ChannelRunner>(context_, name));
  return channels_.at(name);
}

ChannelRunner* Pipeline::find_runner(const std::string& channel) const {
  return channels_.contains(channel) ? channels_.at(channel).get() : nullptr;
}

void Pipeline::reload(Topology next, const std::vector<Change>& changes, std::optional<uint64_t> files) {
  // If the version is rejected, the runners that were made for it are retired like removed ones.
  has_removed_ = true;
  deferred_step_.schedule();

  Prepared prepared;
  for (const auto& channel : next.channels)
    in_option("channels." + channel.first, [&] { open_channel(channel.first); });
  const auto prepare_each = [&changes](ComponentKind kind, const auto& prepare) {
    for (const Change& change : changes) {
      if (change.kind == kind && change.action != kRemoved)
        in_option(change.path(), [&] { prepare(change); });
    }
  };
  prepare_each(ComponentKind::kSource, [&](const Change& change) {
    if (change.action != kKept)
      bind_processor(prepared, change.name, make_processor(next.sources.at(change.name), change.name, files));
  });
  prepare_each(ComponentKind::kSink,
               [&](const Change& change) { prepare_sink(prepared, change, next.sinks.at(change.name)); });
  // Sources come last: a port that is opened and then given up would reset its first clients.
  prepare_each(ComponentKind::kSource, [&](const Change& change) {
    if (change.action != kKept && change.action != kRewired)
      prepared.sources[change.name] =
          open_source(change.name).prepare(factories_, next.sources.at(change.name));
  });

  // Nothing throws from here on.
  commit_channels(prepared, next);
  commit_sources(prepared, changes);
  topology_ = std::move(next);
  update_reserve();
}

// An interceptor may take seconds to load a table from a watched file.
processing::Processor Pipeline::make_processor(const Json& options, const std::string& source,
                                               std::optional<uint64_t> files) {
  interceptors::HostInfo host = host_info(context_.node);
  host.states = open_source(source).step_states();
  const auto make = [options, host] { return processing::Processor(options, host); };
  if (!files) return make();
  const std::string key =
      fmt::format("{} {} {}", context_.topology, source, checksum(options.dump(), *files));
  return context_.node.resource<PrepareJobs>().run(
      key, fmt::format("the interceptors of sources.{} to load", source), make);
}

void Pipeline::bind_processor(Prepared& prepared, const std::string& source,
                              processing::Processor processor) {
  auto bound = std::make_shared<BoundProcessor>(BoundProcessor{std::move(processor)});
  for (const auto& [channel, is_required] : bound->processor.channels()) {
    bound->channels.push_back(channels_.at(channel));
    if (is_required) bound->required.push_back(bound->channels.back().get());
  }
  prepared.processors[source] = std::move(bound);
}

SourceRunner& Pipeline::open_source(const std::string& name) {
  std::unique_ptr<SourceRunner>& source = sources_[name];
  if (!source) source = std::make_unique<SourceRunner>(context_, name);
  return *source;
}

void Pipeline::prepare_sink(Prepared& prepared, const Change& change, const Json& options) {
  ChannelRunner& channel = *channels_.at(channel_of(options));
  auto& [kept, added] = prepared.sinks[channel.name()];
  if (change.action == kKept) {
    kept.insert(change.name);
  } else {
    added.push_back(std::make_unique<SinkRunner>(context_, channel, factories_, change.name, options));
  }
}

void Pipeline::commit_channels(Prepared& prepared, const Topology& next) {
  bool may_overtake = false;
  for (const auto& [name, options] : topology_.channels) {
    if (next.channels.contains(name)) continue;
    channels_.at(name)->remove();
    may_overtake = true;
  }
  std::map<std::string, Json> groups;  // by channel: all the members of a group read the same one
  for (const auto& [name, group] : next.sink_groups) {
    const auto options = topology::read_options<catalog::SinkGroupOptions>(group);
    groups.emplace(channel_of(next.sinks.at(options.sinks.front())), group);
  }
  for (const auto& [name, options] : next.channels) {
    ChannelRunner& channel = *channels_.at(name);
    // A new channel may be a removed one under another name, so it waits for that one to drain.
    if (may_overtake && channel.state() != kRunning) channel.set_paused(true);
    channel.run(options, groups[name], std::move(prepared.sinks[name]));
  }
}

// Every old source stops before a new one starts, since the new one may take over its files or its socket.
void Pipeline::commit_sources(Prepared& prepared, const std::vector<Change>& changes) {
  bool may_overtake = false;
  for (const Change& change : changes) {
    if (change.kind != ComponentKind::kSource) continue;
    SourceRunner& source = *sources_.at(change.name);
    if (change.action == kRewired) source.rewire(std::move(prepared.processors.at(change.name)));
    if (change.action == kRemoved || change.action == kReplaced) source.stop();
    may_overtake |= change.action == kRemoved && source.queue().is_processing();
  }
  for (auto& [name, instance] : prepared.sources) {
    // A new source may be a removed one under another name, so it waits for that one's interceptors.
    sources_.at(name)->set_paused(may_overtake);
    sources_.at(name)->start(std::move(instance), std::move(prepared.processors.at(name)));
  }
}

void Pipeline::step() {
  if (has_removed_ && !context_.is_stopping) retire_removed();
  resume_sources();
}

// Destroys the removed runners that have finished, and unpauses the new ones that waited for them.
void Pipeline::retire_removed() {
  std::erase_if(sources_, [](const auto& entry) {
    return !entry.second->running() && !entry.second->is_busy() &&
           !entry.second->queue().has_unacknowledged();
  });
  if (!any_runner(sources_,
                  [](auto& source) { return !source.running() && source.queue().is_processing(); })) {
    for (const auto& [name, source] : sources_) source->set_paused(false);
  }
  for (const auto& [name, channel] : channels_) {
    // Any other owner is a BoundProcessor, which may still deliver a batch.
    const bool has_writers = channel.use_count() > 1;
    const bool is_removed = channel->state() != kRunning && channel->state() < kClosing;
    if (is_removed && channel->is_empty() && !has_writers) channel->close();
  }
  if (std::erase_if(channels_, [](const auto& entry) { return entry.second->state() == kClosed; }) > 0) {
    update_reserve();
    context_.on_change();
  }
  if (!any_runner(channels_, [](const auto& old) { return old.state() == kDraining && !old.is_stuck(); })) {
    for (const auto& [name, channel] : channels_) channel->set_paused(false);
  }
  has_removed_ = channels_.size() > topology_.channels.size() || sources_.size() > topology_.sources.size();
  // It polls, because `rollwayd queue` can empty a stranded channel without notice.
  if (has_removed_) timer_.start(1s, context_.on_progress);
}

// Draining sources go first, and then the source that has been blocked longest.
void Pipeline::resume_sources() {
  std::vector<std::pair<Instant, SourceRunner::Instance*>> blocked;
  for (const auto& [name, source] : sources_) {
    source->resume_draining();
    SourceRunner::Instance* const instance = source->running();
    if (instance && instance->blocked_since) blocked.emplace_back(*instance->blocked_since, instance);
  }
  std::ranges::sort(blocked);
  for (const auto& [start, instance] : blocked) instance->resume();
}

void Pipeline::update_reserve() {
  uint64_t bytes = 0;
  for (const auto& [name, channel] : channels_) bytes += channel->space_for_stop();
  context_.node.resource<storage::DiskReserve>().set_required_size(context_.topology, bytes);
}

// It never waits for room: the channel may be full of events that wait for the quota that this frees.
DeadLetters::ReplayResult Pipeline::replay(const channels::DeadLetterOrigin& origin, BatchPtr batch,
                                           Callback on_safe) {
  if (context_.is_stopping) return DeadLetters::ReplayResult::kNotRunning;
  if (topology_.channels.contains(origin.channel)) {
    context_.counters.in += batch->events.size();
    channels_.at(origin.channel)->put(std::move(batch), std::move(on_safe));
  } else if (origin.channel.empty() && topology_.sources.contains(origin.source)) {
    sources_.at(origin.source)->replay(batch, std::move(on_safe));
  } else {
    return DeadLetters::ReplayResult::kNotRunning;
  }
  return DeadLetters::ReplayResult::kAccepted;
}

std::shared_ptr<void> Pipeline::tap(const std::string& point, Taps::Observer observer) {
  std::vector<std::string> points;
  for (const Change& component : topology::diff(topology_, topology_)) {
    if (component.kind != ComponentKind::kSinkGroup) points.push_back(component.path());
  }
  if (std::ranges::find(points, point) == points.end())
    throw Error("{} has no point {}; {}", context_.topology, quote(point), suggest(point, points));
  return context_.taps.add(point, std::move(observer));
}

void Pipeline::explain(const std::string& path, std::vector<status::FileReader>& readers) const {
  for (const auto& [name, source] : sources_) {
    if (source->running()) source->explain(path, readers);
  }
}

void Pipeline::stop_sources() {
  context_.is_stopping = true;
  dropped_before_stop_ = context_.counters.dropped;
  for (const auto& [name, source] : sources_) source->stop();
  // A backlog on disk can wait for the next start.
  for (const auto& [name, runner] : channels_)
    runner->set_paused(runner->is_durable() && !runner->channel().has_write_trouble());
  deferred_step_.schedule();
}

void Pipeline::stop_waiting_for_sinks() {
  context_.waits_for_sinks = false;
  deferred_step_.schedule();
}

void Pipeline::stop_sending() {
  for (const auto& [name, source] : sources_) source->abort_draining();
  for (const auto& [name, channel] : channels_) channel->set_paused(true);
}

void Pipeline::close(const Callback& done) {
  for (const auto& [name, source] : sources_) source->queue().save_unprocessed();
  const Callback closed = after_calls(channels_.size() + 1, done);
  for (const auto& [name, runner] : channels_) runner->channel().stop(closed);
  closed();
}

void Pipeline::report_unsaved() const {
  // The counters end with the process, so only the log can show these losses.
  for (const auto& [reason, total] : context_.counters.dropped) {
    const int64_t events =
        total - (dropped_before_stop_.contains(reason) ? dropped_before_stop_.at(reason) : 0);
    if (events == 0) continue;
    log::warning("{}: {} events were dropped during the stop, for the reason {}", context_.topology, events,
                 reason);
  }
  for (const auto& [name, source] : sources_) source->queue().report_unsaved();
  for (const auto& [name, channel] : channels_) channel->report_unsaved();
}

bool Pipeline::has_work() const {
  return any_runner(sources_, &SourceRunner::is_busy) || any_runner(channels_, &ChannelRunner::has_work);
}

bool Pipeline::is_storing_dead_letters() const {
  return any_runner(sources_, [](SourceRunner& source) { return source.queue().rejected_events() > 0; }) ||
         any_runner(channels_, &ChannelRunner::is_storing_dead_letters);
}

bool Pipeline::has_undelivered() const {
  const auto has_events = [](const auto& channel) {
    return channel.state() != kStranded && !channel.is_empty();
  };
  return any_runner(sources_, &SourceRunner::is_busy) || any_runner(sources_, &SourceRunner::has_input) ||
         any_runner(channels_, has_events);
}

void Pipeline::flush_sinks() {
  for (const auto& [name, runner] : channels_) runner->flush(Sink::Flush::kEnd);
}

bool Pipeline::has_staged() const { return any_runner(channels_, &ChannelRunner::has_staged); }

status::Events Pipeline::events() const {
  const EventCounters& counters = context_.counters;
  status::Events events{.in = counters.in, .copied = counters.copied, .out = counters.out};
  events.filtered = counters.filtered;
  for (const auto& [name, source] : sources_) events.queued += source->queue().rejected_events();
  for (const auto& [name, runner] : channels_) events.queued += runner->channel().queued();
  for (const auto& [reason, count] : counters.dead_lettered) events.dead_lettered += count;
  for (const auto& [reason, count] : counters.dropped) events.dropped += count;
  return events;
}

VersionMeter::Counters Pipeline::counters() const {
  status::Topology status;
  for (const auto& [name, channel] : channels_) channel->report(status);
  VersionMeter::Counters counters{events()};
  for (const auto& [name, sink] : status.sinks) counters.delivered[name] = sink.out;
  return counters;
}

void Pipeline::add_metrics(std::vector<SourceMetric>& metrics) const {
  for (const auto& [name, source] : sources_) {
    if (source->running() == nullptr) continue;
    for (const auto* metric : source->running()->bound->processor.metrics())
      metrics.push_back({context_.topology, name, metric});
  }
}

void Pipeline::report(status::Topology& status) const {
  status.events = events();
  status.filtered_debug = filtered_debug();
  status.dropped = context_.counters.dropped;
  status.dead_lettered = context_.counters.dead_lettered;
  for (const auto& [name, source] : sources_) {
    if (source->running()) status.sources[name] = source->status();
  }
  for (const auto& [name, channel] : channels_) channel->report(status);
}

}  // namespace rollway::pipeline
