#include "node/pipeline/engine.h"

#include <unistd.h>

#include <algorithm>

#include "node/pipeline/node_values.h"
#include "node/pipeline/pipeline.h"
#include "node/runtime/prepare_jobs.h"
#include "node/storage/staged_folders.h"
#include "shared/base/release.h"
#include "shared/base/secrets.h"
#include "shared/base/text.h"
#include "shared/log/log.h"
#include "shared/status/hide_secrets.h"

namespace rollway::pipeline {
namespace {

using channels::DeadLetters;
using status::hide_secrets;
using status::State;

constexpr Millis kFilePollInterval = 1s;
// A stop may pass its limit by this much in order to save events.
constexpr Millis kSavingTime = 1s;

// Adds each changed component to its list in `reload`. Returns a phrase for each list that is not empty.
std::vector<std::string> record_changes(const std::vector<topology::Change>& changes,
                                        status::Reload& reload) {
  using enum topology::Change::Action;
  std::vector<std::string> phrases;
  for (const auto& [action, paths] :
       {std::pair(kRemoved, &reload.removed), std::pair(kAdded, &reload.added),
        std::pair(kReplaced, &reload.replaced), std::pair(kRewired, &reload.rewired),
        std::pair(kAdjusted, &reload.adjusted)}) {
    for (const topology::Change& change : changes) {
      if (change.action == action) paths->push_back(change.path());
    }
    if (!paths->empty())
      phrases.push_back(fmt::format("{} {}", topology::name_of(action), join(*paths, ", ")));
  }
  return phrases;
}

}  // namespace

struct Engine::Entry {
  Entry(Node& node, const Factories& factories, const std::string& name, Callback on_change)
      : values(node), pipeline(node, factories, name, std::move(on_change)) {}

  status::Topology status{State::kPending};  // without what the pipeline reports
  std::string text;                          // kept only if a change to a file would load it again
  NodeValues values;
  VersionMeter meter;
  bool is_polling = false;
  std::optional<FileVersions> changed_files;  // while the reload for them is pending
  Lifetime lifetime;
  Pipeline pipeline;
};

Engine::Engine(Node& node, topology::Catalog catalog, Factories factories)
    : node_(node), catalog_(std::move(catalog)), factories_(std::move(factories)) {
  node_.resource<DeadLetters>().set_replayer([this](const auto& origin, BatchPtr batch, Callback on_safe) {
    Pipeline* const pipeline = find_pipeline(origin.topology);
    return pipeline ? pipeline->replay(origin, std::move(batch), std::move(on_safe))
                    : DeadLetters::ReplayResult::kNotRunning;
  });
  node_.resource<PrepareJobs>().on_retry(lifetime_.guard([this] {
    for (const auto& [name, entry] : entries_) reload_files(name, *entry);
  }));
  node_.resource<storage::StagedFolders>();
  // A backlog shows as stranded until its topology runs again, which may be never.
  for (const std::string& name : channels::stored_topologies(node_.settings.data_dir))
    entry(name).status.state = State::kWithdrawn;
}

Engine::~Engine() {
  node_.resource<DeadLetters>().set_replayer(
      [](const auto&...) { return DeadLetters::ReplayResult::kNotRunning; });
}

Engine::Entry& Engine::entry(const std::string& name) {
  if (!is_name(name)) throw Error("{} cannot be a topology's name; {}", quote(name), kNameRule);
  const auto on_change = [this] { deferred_publish_.schedule(); };
  if (!entries_.contains(name))
    entries_.emplace(name, std::make_unique<Entry>(node_, factories_, name, on_change));
  return *entries_.at(name);
}

Pipeline* Engine::find_pipeline(const std::string& name) const {
  return entries_.contains(name) ? &entries_.at(name)->pipeline : nullptr;
}

bool Engine::any_pipeline(bool (Pipeline::*predicate)() const) const {
  return std::ranges::any_of(entries_,
                             [&](const auto& entry) { return (entry.second->pipeline.*predicate)(); });
}

void Engine::set_state(Entry& entry, State state, int64_t desired, std::optional<std::string> error) {
  entry.status.state = state;
  entry.status.desired = desired;
  entry.status.error = std::move(error);
  deferred_publish_.schedule();
}

void Engine::apply(const std::string& name, int64_t version, const std::string& text) {
  if (is_stopped_) throw Error("the node is stopping");
  Entry& target = entry(name);
  try {
    load(target, name, version, text);
  } catch (const PrepareJobs::Pending& pending) {
    const std::string reason = redact(pending.what());
    if (target.status.error != reason) log::info("{}: version {} is {}", name, version, reason);
    set_state(target, State::kPending, version, reason);
    throw Unreachable(reason);
  } catch (const Error& error) {
    reject(name, version, error.what());
    throw Error(*target.status.error);
  }
  set_state(target, State::kRunning, version);
}

void Engine::load(Entry& entry, const std::string& name, int64_t version, const std::string& text) {
  const Instant start = now();
  NodeValues values(node_);
  topology::Topology next =
      topology::parse_topology(text, catalog_, std::bind_front(&NodeValues::resolve, &values));
  if (next.name != name) throw Error("expected {}, not {}", quote(name), quote(next.name)).at("name");
  values.check_files(next);
  std::vector<topology::Change> changes = topology::diff(entry.pipeline.topology(), next);
  values.mark_changes(entry.values, changes);
  const VersionMeter::Counters before = entry.pipeline.counters();
  entry.pipeline.reload(std::move(next), changes, values.files_checksum());
  entry.meter.add_reload(before, entry.pipeline.counters());

  const auto took = std::chrono::duration_cast<std::chrono::microseconds>(now() - start);
  status::Reload reload{.from = entry.status.running, .to = version, .at = epoch_millis()};
  reload.took_ms = static_cast<double>(took.count()) / 1000;
  reload.events = entry.pipeline.events();
  reload.filtered_debug = entry.pipeline.filtered_debug();
  if (version != entry.status.running) {
    status::VersionTotals totals = entry.meter.end_version();
    if (entry.status.running != 0) reload.ended = std::move(totals);
  }
  const std::vector<std::string> phrases = record_changes(changes, reload);
  if (version != entry.status.running || !phrases.empty()) {
    entry.status.reload = std::move(reload);
    log::info("{}: running version {}: {}", name, version,
              phrases.empty() ? "nothing changed" : join(phrases, "; "));
  }
  entry.status.running = version;
  entry.values = std::move(values);
  entry.changed_files.reset();
  entry.text = entry.values.has_files() ? text : "";
  if (entry.values.has_files() && !file_timer_.is_pending())
    file_timer_.start(kFilePollInterval, [this] { poll_files(); });
}

// Loads a topology's running version again when a file that it reads has changed.
void Engine::poll_files() {
  bool has_files = false;
  for (const auto& [name, owned] : entries_) {
    Entry& entry = *owned;
    has_files |= entry.values.has_files();
    if (!entry.values.has_files() || entry.changed_files || std::exchange(entry.is_polling, true)) continue;
    const auto current = std::make_shared<FileVersions>(entry.values.versions());
    const auto compare = [this, name = name, &entry, before = *current, current](const auto&) {
      entry.is_polling = false;
      // The topology may have been loaded again meanwhile.
      if (*current == before || entry.values.versions() != before) return;
      entry.changed_files = *current;
      reload_files(name, entry);
    };
    WorkQueue(node_.io).run(
        [current] {
          for (auto& [path, version] : *current) version = file_version(path);
        },
        entry.lifetime.guard(compare));
  }
  if (has_files) file_timer_.start(kFilePollInterval, [this] { poll_files(); });
}

void Engine::reload_files(const std::string& name, Entry& entry) {
  if (is_stopped_ || !entry.changed_files) return;
  std::optional<std::string> failure;
  try {
    load(entry, name, entry.status.running, std::string(entry.text));
  } catch (const PrepareJobs::Pending&) {
    return;
  } catch (const Error& error) {
    // Content that cannot be used is tried only once.
    entry.values.versions() = *std::exchange(entry.changed_files, std::nullopt);
    failure = redact(fmt::format("cannot use a changed file, so its old content stays: {}", error.what()));
    log::error("{}: {}", name, *failure);
  }
  if (entry.status.state == State::kRunning) entry.status.error = failure;
  deferred_publish_.schedule();
}

void Engine::reject(const std::string& name, int64_t version, const std::string& error) {
  Entry& target = entry(name);
  const std::string reason = redact(error);
  const status::Topology& status = target.status;
  if (status.state == State::kRejected && status.desired == version && status.error == reason) return;
  set_state(target, State::kRejected, version, reason);
  log::error("{}: version {} is rejected: {}", name, version, reason);
}

void Engine::expect(const std::string& name, int64_t version) {
  set_state(entry(name), State::kPending, version);
}

void Engine::withdraw(const std::string& name) {
  const auto found = entries_.find(name);
  if (is_stopped_ || found == entries_.end() || found->second->status.state == State::kWithdrawn) return;
  Entry& target = *found->second;
  const topology::Topology empty{name};
  target.pipeline.reload(empty, topology::diff(target.pipeline.topology(), empty));
  target.status = {State::kWithdrawn};
  target.text.clear();
  target.changed_files.reset();
  target.values = NodeValues(node_);
  log::info("{}: withdrawn", name);
  deferred_publish_.schedule();
}

void Engine::on_change(Callback callback) { listeners_.push_back(std::move(callback)); }

void Engine::publish_change() {
  if (is_stopped_) return;
  std::erase_if(entries_, [](const auto& entry) {
    return entry.second->status.state == State::kWithdrawn && entry.second->pipeline.is_empty();
  });
  for (const Callback& listener : listeners_) listener();
}

status::Node Engine::status() const {
  status::Node status;
  node_.report_resources(status);
  for (const auto& [name, entry] : entries_) entry->pipeline.report(status.topologies[name] = entry->status);
  hide_secrets(status);
  // What follows holds none of a topology's values, so it must not be redacted.
  for (const auto& [name, entry] : entries_) status.topologies[name].reload = entry->status.reload;
  status.id = node_.settings.id;
  status.pid = getpid();
  status.version = release();
  status.labels = node_.settings.labels;
  return status;
}

std::shared_ptr<void> Engine::tap(const std::string& topology, const std::string& point,
                                  Taps::Observer observer) {
  if (Pipeline* const pipeline = find_pipeline(topology)) return pipeline->tap(point, std::move(observer));
  throw Error("this node does not run {}", quote(topology));
}

const topology::Topology* Engine::running_topology(const std::string& name) const {
  const Pipeline* const pipeline = find_pipeline(name);
  return pipeline != nullptr ? &pipeline->topology() : nullptr;
}

std::vector<status::FileReader> Engine::explain(const std::string& path) const {
  std::vector<status::FileReader> readers;
  for (const auto& [name, entry] : entries_) entry->pipeline.explain(path, readers);
  hide_secrets(readers);
  return readers;
}

ChannelRunner* Engine::find_runner(const std::string& topology, const std::string& name) const {
  const Pipeline* const pipeline = find_pipeline(topology);
  return pipeline ? pipeline->find_runner(name) : nullptr;
}

channels::Channel* Engine::find_channel(const std::string& topology, const std::string& name) {
  ChannelRunner* const runner = find_runner(topology, name);
  return runner ? &runner->channel() : nullptr;
}

std::string Engine::channel_state(const std::string& topology, const std::string& name) const {
  const ChannelRunner* const runner = find_runner(topology, name);
  if (runner == nullptr) return "closed";
  if (runner->state() == ChannelRunner::State::kRunning) return "running";
  return runner->state() == ChannelRunner::State::kStranded ? "stranded" : "draining";
}

std::vector<SourceMetric> Engine::event_metrics() const {
  std::vector<SourceMetric> metrics;
  for (const auto& [name, entry] : entries_) entry->pipeline.add_metrics(metrics);
  return metrics;
}

bool Engine::try_finish() {
  if (any_pipeline(&Pipeline::has_undelivered)) return false;
  for (const auto& [name, entry] : entries_) entry->pipeline.flush_sinks();
  return !any_pipeline(&Pipeline::has_staged);
}

// All pipelines take each step together. A step ends early once none of them has work left.
void Engine::stop(Millis limit) {
  const Instant start = now();
  const auto is_idle = [this] { return !any_pipeline(&Pipeline::has_work); };
  is_stopped_ = true;
  file_timer_.cancel();
  node_.resource<storage::DiskReserve>().unlock();
  node_.resource<DeadLetters>().waive_quota();
  // 1. Sources stop, or drain if they cannot read their events again. Memory channels keep delivering.
  for (const auto& [name, entry] : entries_) entry->pipeline.stop_sources();
  node_.loop.run_until(is_idle, limit / 4);
  // 2. A draining source no longer waits for slow sinks to make room. Its channels save to disk instead.
  for (const auto& [name, entry] : entries_) entry->pipeline.stop_waiting_for_sinks();
  node_.loop.run_until(is_idle, limit / 2 - since(start));
  // 3. Draining ends, and sinks get no more batches. This comes well before the limit, so that a slow
  //    destination can acknowledge what it has: only a batch that is cut off in flight is sent twice.
  for (const auto& [name, entry] : entries_) entry->pipeline.stop_sending();
  node_.loop.run_until(is_idle, limit * 9 / 10 - since(start));
  // 4. The channels and the dead letters save the events that cannot be read again.
  close_channels(std::max(limit / 10, limit - since(start)) + kSavingTime);
}

void Engine::close_channels(Millis limit) {
  const Instant start = now();
  const auto open = std::make_shared<size_t>(entries_.size());
  for (const auto& [name, entry] : entries_) entry->pipeline.close([open] { --*open; });
  node_.loop.run_until([&] { return *open == 0 && !any_pipeline(&Pipeline::is_storing_dead_letters); },
                       limit);
  if (*open > 0) {
    node_.report_unsaved(
        Error("the channels were not all saved within {}, so events may be lost or repeat; "
              "check the data folder's disk, or raise --stop-timeout",
              format_duration(since(start))));
  }
  for (const auto& [name, entry] : entries_) entry->pipeline.report_unsaved();
  // One more turn of the loop, in which the last acknowledgements reach their sources.
  const auto has_turned = std::make_shared<bool>(false);
  node_.loop.post([has_turned] { *has_turned = true; });
  node_.loop.run_until([&] { return *has_turned; }, kSavingTime);
}

}  // namespace rollway::pipeline
