#pragma once

#include "node/pipeline/source_metric.h"
#include "node/pipeline/source_runner.h"
#include "node/pipeline/version_meter.h"
#include "shared/topology/diff.h"

namespace rollway::pipeline {

// Runs one topology, through all its versions. A reload has three steps:
//
// 1. Prepare builds every new source, processor and sink while the old version runs. Only this step can
//    fail, and destroying what it built undoes it.
// 2. Commit swaps them in within one turn of the loop, and so between batches. Channels keep their events.
// 3. Retire happens in the background: removed sources and channels drain, and old sinks finish their
//    batches. Meanwhile new components may be paused, so that they do not overtake the old ones.
class Pipeline {
 public:
  // Starts with only the topology's backlogs on disk, which are stranded until a version names them.
  Pipeline(Node& node, const Factories& factories, std::string name, Callback on_change);
  ~Pipeline();

  const topology::Topology& topology() const { return topology_; }
  // `changes` lead from topology() to `next`. If it throws Error, nothing has changed.
  // The same holds for PrepareJobs::Pending. `files` is NodeValues::files_checksum().
  void reload(topology::Topology next, const std::vector<topology::Change>& changes,
              std::optional<uint64_t> files = {});

  channels::DeadLetters::ReplayResult replay(const channels::DeadLetterOrigin& origin, BatchPtr batch,
                                             Callback on_safe);
  // Throws Error if the topology has no such point.
  std::shared_ptr<void> tap(const std::string& point, Taps::Observer observer);
  void explain(const std::string& path, std::vector<status::FileReader>& readers) const;
  ChannelRunner* find_runner(const std::string& channel) const;

  // The steps of a clean stop, in order. Engine::stop() explains them, and waits between them.
  void stop_sources();
  void stop_waiting_for_sinks();
  void stop_sending();
  void close(const Callback& done);
  void report_unsaved() const;
  // Whether a stop has anything to wait for: before close(), and after it.
  bool has_work() const;
  bool is_storing_dead_letters() const;

  // Whether a source has more input, or a channel that is not stranded holds events.
  bool has_undelivered() const;
  // For --once, when nothing is undelivered: has the sinks upload what they have staged.
  void flush_sinks();
  bool has_staged() const;
  bool is_empty() const { return sources_.empty() && channels_.empty(); }
  status::Events events() const;
  VersionMeter::Counters counters() const;
  int64_t filtered_debug() const { return context_.counters.filtered_debug; }
  void report(status::Topology& status) const;
  void add_metrics(std::vector<SourceMetric>& metrics) const;

 private:
  // The components that a new version needs and the running one lacks.
  struct Prepared {
    std::map<std::string, std::shared_ptr<const BoundProcessor>> processors;  // by source
    std::map<std::string, std::unique_ptr<SourceRunner::Instance>> sources;
    std::map<std::string, ChannelRunner::Sinks> sinks;  // by channel
  };

  const std::shared_ptr<ChannelRunner>& open_channel(const std::string& name);
  processing::Processor make_processor(const Json& options, const std::string& source,
                                       std::optional<uint64_t> files);
  void bind_processor(Prepared& prepared, const std::string& source, processing::Processor processor);
  SourceRunner& open_source(const std::string& name);
  void prepare_sink(Prepared& prepared, const topology::Change& change, const Json& options);
  void commit_channels(Prepared& prepared, const topology::Topology& next);
  void commit_sources(Prepared& prepared, const std::vector<topology::Change>& changes);
  void step();
  void retire_removed();
  void resume_sources();
  void update_reserve();

  const Factories& factories_;
  Context context_;
  topology::Topology topology_;
  std::map<std::string, int64_t> dropped_before_stop_;
  bool has_removed_ = true;  // whether a runner may exist that the topology does not name
  Timer timer_{context_.node.loop};
  DeferredCall deferred_step_{context_.node.loop, [this] { step(); }};
  std::map<std::string, std::shared_ptr<ChannelRunner>> channels_;
  std::map<std::string, std::unique_ptr<SourceRunner>> sources_;
};

}  // namespace rollway::pipeline
