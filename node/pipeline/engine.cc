#include "node/pipeline/engine.h"

#include <unistd.h>

#include <algorithm>

#include "node/pipeline/node_values.h"
#include "node/pipeline/pipeline.h"
#include "shared/base/release.h"
#include "shared/base/secrets.h"
#include "shared/base/text.h"
#include "shared/log/log.h"

namespace rollway::pipeline {
namespace {

constexpr Millis kFilePoll = 1s;
// Saving events is worth passing the limit of a stop by this much.
constexpr Millis kSavingTime = 1s;

// Types and addresses stay as they are, since other nodes and tools act on them.
template <typename T>
void hide_secrets(T& value) {
  if constexpr (std::is_same_v<T, std::string>) {
    value = redact(std::move(value));
  } else if constexpr (JsonRecord<T>) {
    for_each_field(value, [](std::string_view key, auto& field, bool) {
      if (key != "type" && key != "listen") hide_secrets(field);
    });
  } else if constexpr (requires { value.has_value(); }) {
    if (value) hide_secrets(*value);
  } else if constexpr (requires { value.second; }) {
    hide_secrets(value.second);
  } else if constexpr (requires { value.begin(); }) {
    for (auto& item : value) hide_secrets(item);
  }
}

// The paths of the components that change, by what happens to them.
Json summarise(const std::vector<topology::Change>& changes) {
  Json summary = Json::object();
  for (const topology::Change& change : changes) {
    if (change.action != topology::Change::Action::kKept)
      summary.at(topology::name_of(change.action)).push(change.path());
  }
  return summary;
}

std::string describe(const Json& summary) {
  std::vector<std::string> parts;
  for (const JsonMember& member : summary.members()) {
    parts.push_back(member.key + " " + join(member.value.texts(), ", "));
  }
  return parts.empty() ? "nothing changed" : join(parts, "; ");
}

}  // namespace

struct Engine::Entry {
  Entry(Node& node, const Factories& factories, const std::string& name, Callback on_change)
      : values(node), pipeline(node, factories, name, std::move(on_change)) {}

  status::State state = status::State::kPending;
  std::string error;
  int64_t desired = 0;
  int64_t running = 0;
  // Kept only while there are files whose change calls for loading it again.
  std::string text;
  std::optional<status::Reload> last_reload;
  NodeValues values;
  Pipeline pipeline;
};

Engine::Engine(Node& node, topology::Catalog catalog, Factories factories)
    : node_(node), catalog_(std::move(catalog)), factories_(std::move(factories)), file_timer_(node.loop) {
  node_.resource<channels::DeadLetters>().set_replayer(
      [this](const channels::LetterOrigin& origin, BatchPtr batch, Callback on_safe) {
        const auto found = entries_.find(origin.topology);
        if (found == entries_.end()) return channels::DeadLetters::Offer::kGone;
        return found->second->pipeline.replay(origin, std::move(batch), std::move(on_safe));
      });
  // A backlog shows as stranded until its topology runs again, which may be never.
  for (const std::string& name : channels::stored_topologies(node_.settings.data_dir))
    entry(name).state = status::State::kWithdrawn;
}

Engine::~Engine() {
  node_.resource<channels::DeadLetters>().set_replayer(
      [](const channels::LetterOrigin&, const BatchPtr&, const Callback&) {
        return channels::DeadLetters::Offer::kGone;
      });
}

Engine::Entry& Engine::entry(const std::string& name) {
  if (!is_name(name)) throw Error("{} cannot be a topology's name; {}", quote(name), kNameRule);
  if (!entries_.contains(name)) {
    entries_.emplace(name, std::make_unique<Entry>(node_, factories_, name, [this] { note_change(); }));
  }
  return *entries_.at(name);
}

void Engine::apply(const std::string& name, int64_t version, const std::string& text) {
  if (is_stopped_) throw Error("the node is stopping");
  Entry& target = entry(name);
  try {
    load(target, name, version, text);
  } catch (const Error& error) {
    reject(name, version, error.what());
    throw Error(target.error);
  }
  target.desired = version;
  target.state = status::State::kRunning;
  target.error.clear();
  note_change();
}

void Engine::load(Entry& entry, const std::string& name, int64_t version, const std::string& text) {
  const Instant start = now();
  NodeValues values(node_);
  topology::Topology next = topology::parse_topology(
      text, catalog_,
      [&values](std::string_view scheme, const std::string& key) { return values.resolve(scheme, key); });
  if (next.name != name) throw Error("name: expected {}, not {}", quote(name), quote(next.name));
  values.admit(next);
  std::vector<topology::Change> changes = topology::diff(entry.pipeline.topology(), next);
  values.mark_changes(entry.values, changes);
  entry.pipeline.reload(std::move(next), changes);

  const Json summary = summarise(changes);
  if (version != entry.running || !summary.members().empty()) {
    const auto took = std::chrono::duration_cast<std::chrono::microseconds>(now() - start);
    status::Reload& reload = entry.last_reload.emplace(from_json<status::Reload>(summary));
    reload.from = entry.running;
    reload.to = version;
    reload.at = epoch_millis();
    reload.took_ms = static_cast<double>(took.count()) / 1000;
    reload.events = entry.pipeline.events();
    log::info("{}: running version {}: {}", name, version, describe(summary));
  }
  entry.running = version;
  entry.values = std::move(values);
  entry.text = entry.values.has_files() ? text : "";
  if (entry.values.has_files() && !file_timer_.is_pending()) {
    file_timer_.start(kFilePoll, [this] { watch_files(); });
  }
}

void Engine::watch_files() {
  bool has_files = false;
  for (const auto& [name, entry] : entries_) {
    has_files |= entry->values.has_files();
    if (!entry->values.poll()) continue;
    std::string problem;
    try {
      load(*entry, name, entry->running, std::string(entry->text));
    } catch (const Error& error) {
      problem = redact(fmt::format("a changed file was not taken up: {}", error.what()));
      log::error("{}: {}", name, problem);
    }
    if (entry->state == status::State::kRunning) entry->error = problem;
    note_change();
  }
  if (has_files) file_timer_.start(kFilePoll, [this] { watch_files(); });
}

void Engine::reject(const std::string& name, int64_t version, const std::string& error) {
  Entry& target = entry(name);
  const std::string reason = redact(error);
  if (target.state == status::State::kRejected && target.desired == version && target.error == reason) return;
  target.desired = version;
  target.state = status::State::kRejected;
  target.error = reason;
  log::error("{}: version {} is rejected: {}", name, version, reason);
  note_change();
}

void Engine::expect(const std::string& name, int64_t version) {
  Entry& target = entry(name);
  target.desired = version;
  target.state = status::State::kPending;
  target.error.clear();
  note_change();
}

void Engine::withdraw(const std::string& name) {
  const auto found = entries_.find(name);
  if (is_stopped_ || found == entries_.end() || found->second->state == status::State::kWithdrawn) return;
  Entry& target = *found->second;
  const topology::Topology nothing{name};
  target.pipeline.reload(nothing, topology::diff(target.pipeline.topology(), nothing));
  target.state = status::State::kWithdrawn;
  target.desired = target.running = 0;
  target.error.clear();
  target.text.clear();
  target.last_reload = {};
  target.values = NodeValues(node_);
  log::info("{}: withdrawn", name);
  note_change();
}

void Engine::on_change(Callback callback) { listeners_.push_back(std::move(callback)); }

void Engine::note_change() {
  if (std::exchange(is_change_due_, true)) return;
  node_.loop.post(lifetime_.guard([this] {
    is_change_due_ = false;
    if (is_stopped_) return;
    std::erase_if(entries_, [](const auto& entry) {
      return entry.second->state == status::State::kWithdrawn && entry.second->pipeline.is_vacant();
    });
    for (const Callback& listener : listeners_) listener();
  }));
}

status::Node Engine::status() const {
  status::Node status;
  node_.report_resources(status);
  for (const auto& [name, entry] : entries_) {
    status::Topology& topology = status.topologies[name] = {entry->state, entry->desired, entry->running};
    if (!entry->error.empty()) topology.error = entry->error;
    entry->pipeline.report(topology);
  }
  hide_secrets(status);
  // Nothing below comes from a topology's values.
  for (const auto& [name, entry] : entries_) status.topologies[name].reload = entry->last_reload;
  status.id = node_.settings.id;
  status.pid = getpid();
  status.version = release();
  status.labels = node_.settings.labels;
  return status;
}

std::shared_ptr<void> Engine::tap(const std::string& topology, const std::string& point,
                                  Taps::Observer observer) {
  const auto found = entries_.find(topology);
  if (found == entries_.end()) throw Error("this node does not run {}", quote(topology));
  return found->second->pipeline.tap(point, std::move(observer));
}

std::vector<status::FileReader> Engine::explain(const std::string& path) const {
  std::vector<status::FileReader> readers;
  for (const auto& [name, entry] : entries_) entry->pipeline.explain(path, readers);
  hide_secrets(readers);
  return readers;
}

ChannelRunner* Engine::find_runner(const std::string& topology, const std::string& name) const {
  const auto found = entries_.find(topology);
  return found == entries_.end() ? nullptr : found->second->pipeline.find_runner(name);
}

channels::Channel* Engine::find_channel(const std::string& topology, const std::string& name) {
  ChannelRunner* const lane = find_runner(topology, name);
  return lane == nullptr ? nullptr : &lane->channel();
}

std::string Engine::channel_state(const std::string& topology, const std::string& name) const {
  const ChannelRunner* const lane = find_runner(topology, name);
  if (lane == nullptr) return "";
  if (lane->state() == ChannelRunner::State::kRunning) return "running";
  return lane->state() == ChannelRunner::State::kStranded ? "stranded" : "draining";
}

bool Engine::is_finished() const {
  return std::all_of(entries_.begin(), entries_.end(),
                     [](const auto& entry) { return entry.second->pipeline.is_finished(); });
}

// Lending ends well before the limit, so that a slow destination has time to answer for what it holds:
// a batch that is cut off in flight is the only kind that repeats.
void Engine::stop(Millis limit) {
  const Instant start = now();
  is_stopped_ = true;
  file_timer_.cancel();
  const auto is_done = [this] {
    return std::none_of(entries_.begin(), entries_.end(),
                        [](const auto& entry) { return entry.second->pipeline.has_work(); });
  };
  node_.resource<storage::DiskReserve>().unlock();
  node_.resource<channels::DeadLetters>().waive_quota();
  for (const auto& [name, entry] : entries_) entry->pipeline.stop_sources();
  node_.loop.run_until(is_done, limit / 4);
  for (const auto& [name, entry] : entries_) entry->pipeline.stop_waiting_for_sinks();
  node_.loop.run_until(is_done, limit / 2 - since(start));
  for (const auto& [name, entry] : entries_) entry->pipeline.stop_lending();
  node_.loop.run_until(is_done, limit * 9 / 10 - since(start));
  close_channels(std::max(limit / 10, limit - since(start)) + kSavingTime);
}

void Engine::close_channels(Millis limit) {
  const Instant start = now();
  const auto open = std::make_shared<size_t>(entries_.size());
  for (const auto& [name, entry] : entries_) entry->pipeline.close([open] { --*open; });
  const auto is_storing_letters = [](const auto& entry) {
    return entry.second->pipeline.is_storing_letters();
  };
  node_.loop.run_until([&] { return *open == 0 && std::ranges::none_of(entries_, is_storing_letters); },
                       limit);
  if (*open > 0) {
    node_.report_unsaved(
        Error("the channels were not all saved within {}, so events may be lost or repeat; "
              "check the data folder's disk, or raise --stop-timeout",
              format_duration(since(start))));
  }
  for (const auto& [name, entry] : entries_) entry->pipeline.report_unsaved();
  // A turn of the loop, in which the last acknowledgements reach their sources.
  const auto has_turned = std::make_shared<bool>(false);
  node_.loop.post([has_turned] { *has_turned = true; });
  node_.loop.run_until([&] { return *has_turned; }, kSavingTime);
}

}  // namespace rollway::pipeline
