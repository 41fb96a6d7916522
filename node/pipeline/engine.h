#pragma once

#include <map>

#include "node/channels/channel.h"
#include "node/pipeline/source_metric.h"
#include "node/pipeline/taps.h"
#include "node/runtime/factories.h"
#include "shared/topology/topology.h"

namespace rollway::pipeline {

class ChannelRunner;
class Pipeline;

// Runs the node's topologies, each in a Pipeline of its own, and tracks their versions and errors.
class Engine {
 public:
  Engine(Node& node, topology::Catalog catalog, Factories factories);
  ~Engine();

  // Makes `text` the running version of the topology, atomically. If the node cannot run it, this throws
  // Error, leaves the old version running, and shows "rejected" and the reason in status.
  // If a file system or the loading of a table is slow, the Error is Unreachable and status shows "pending".
  // Try again then, from PrepareJobs::on_retry().
  void apply(const std::string& name, int64_t version, const std::string& text);
  // These show in status that a version could not be fetched, or has not been fetched yet.
  void reject(const std::string& name, int64_t version, const std::string& error);
  void expect(const std::string& name, int64_t version);
  // Stops the topology's sources. Its channels drain, or are stranded on disk.
  void withdraw(const std::string& name);

  // Called when status changes in more than its counters: a version, an error, trouble that starts or ends.
  void on_change(Callback callback);

  // The node's status, as schemas/records.md describes it. Secrets are hidden.
  status::Node status() const;
  std::vector<SourceMetric> event_metrics() const;
  const topology::Catalog& catalog() const { return catalog_; }

  // Gives `observer` each batch that passes a point, for as long as the result is kept: "sources.NAME" as
  // read, "channels.NAME" after the interceptors, "sinks.NAME" as sent. Throws Error for an unknown one.
  std::shared_ptr<void> tap(const std::string& topology, const std::string& point, Taps::Observer observer);
  // Null if the node does not run it. It lasts until the next reload.
  const topology::Topology* running_topology(const std::string& name) const;
  // The sources that read or skip a file.
  std::vector<status::FileReader> explain(const std::string& path) const;

  // An open channel, running or stranded, or nullptr.
  channels::Channel* find_channel(const std::string& topology, const std::string& name);
  // "running", "draining", "stranded" or "closed".
  std::string channel_state(const std::string& topology, const std::string& name) const;

  // For --once: whether every source is exhausted and all their events are delivered. Once only staged events
  // are left, it has their upload begin.
  bool try_finish();
  // Stops the sources and runs the loop until the channels are drained, for at most about `limit`. Then saves
  // the events that cannot be read again. It reports a failure to save through Node::report_unsaved().
  void stop(Millis limit);

 private:
  struct Entry;

  Entry& entry(const std::string& name);
  Pipeline* find_pipeline(const std::string& name) const;
  ChannelRunner* find_runner(const std::string& topology, const std::string& name) const;
  bool any_pipeline(bool (Pipeline::*predicate)() const) const;
  void set_state(Entry& entry, status::State state, int64_t desired, std::optional<std::string> error = {});
  void load(Entry& entry, const std::string& name, int64_t version, const std::string& text);
  void poll_files();
  void reload_files(const std::string& name, Entry& entry);
  void publish_change();
  void close_channels(Millis limit);

  Node& node_;
  const topology::Catalog catalog_;
  const Factories factories_;
  std::vector<Callback> listeners_;
  bool is_stopped_ = false;
  Timer file_timer_{node_.loop};
  DeferredCall deferred_publish_{node_.loop, [this] { publish_change(); }};
  std::map<std::string, std::unique_ptr<Entry>> entries_;
  Lifetime lifetime_;
};

}  // namespace rollway::pipeline
