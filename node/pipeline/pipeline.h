#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "node/channels/dead_letters.h"
#include "node/pipeline/channel_runner.h"
#include "node/pipeline/context.h"
#include "node/pipeline/source_runner.h"
#include "shared/status/status.h"
#include "shared/topology/diff.h"

namespace rollway::pipeline {

// One topology's running graph, through all its versions.
//
// A reload is prepare, commit, retire. All that is new is built while the old still runs; the swap happens
// within one turn of the loop, so between batches; and what is removed finishes in the background.
class Pipeline {
 public:
  // Starts empty, but for the topology's backlogs on disk, which are stranded until a version names them.
  Pipeline(Node& node, const Factories& factories, std::string name, Callback on_change);
  ~Pipeline();

  const topology::Topology& topology() const { return topology_; }
  // `changes` lead from topology() to `next`. Throws Error, and then nothing has changed.
  void reload(topology::Topology next, const std::vector<topology::Change>& changes);

  channels::DeadLetters::Offer replay(const channels::LetterOrigin& origin, BatchPtr batch, Callback on_safe);
  // Throws Error if the topology has no such point.
  std::shared_ptr<void> tap(const std::string& point, Taps::Observer observer);
  void explain(const std::string& path, std::vector<status::FileReader>& readers) const;
  ChannelRunner* find_runner(const std::string& channel) const;

  // The steps of a clean stop, in order. The engine waits between them while has_work().
  // Sources stop or drain, and memory channels go on delivering.
  void stop_sources();
  // Sources that still drain no longer wait for the sinks to make room: their channels save to disk.
  void stop_waiting_for_sinks();
  // Draining ends, and sinks get no more batches.
  void stop_lending();
  bool has_work() const;
  // Saves what cannot be read again, and closes the channels.
  void close(const Callback& done);
  bool is_storing_letters() const;
  void report_unsaved() const;

  bool is_finished() const;
  // Whether it runs nothing and holds nothing.
  bool is_vacant() const { return sources_.empty() && channels_.empty(); }
  status::Events events() const;
  void report(status::Topology& status) const;

 private:
  struct Plan;

  Plan prepare(const topology::Topology& next, const std::vector<topology::Change>& changes);
  void prepare_source(Plan& plan, const topology::Change& change, const Json& options);
  void commit_lanes(Plan& plan, const topology::Topology& next);
  void commit_sources(Plan& plan, const topology::Topology& next,
                      const std::vector<topology::Change>& changes);
  const std::shared_ptr<ChannelRunner>& open_channel(const std::string& channel);

  void review_soon();
  void sweep();
  void resume_sources();
  void update_reserve();

  const Factories& factories_;
  Context context_;
  topology::Topology topology_;
  std::map<std::string, int64_t> dropped_before_stop_;
  bool waits_for_sinks_ = true;
  bool is_review_due_ = false;
  // Whether a part that the topology does not name may still exist.
  bool has_leftovers_ = true;
  Timer timer_;
  Lifetime lifetime_;
  std::map<std::string, std::shared_ptr<ChannelRunner>> channels_;
  std::map<std::string, std::unique_ptr<SourceRunner>> sources_;
};

}  // namespace rollway::pipeline
