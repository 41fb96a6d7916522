#pragma once

#include <deque>
#include <list>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "node/pipeline/context.h"
#include "node/pipeline/source_instance.h"

namespace rollway::pipeline {

// One source name in the graph. It takes the source's batches through the processor, on workers unless the
// work is light, and puts them into their channels in the order in which they came. Each batch keeps the
// wiring that it started with, so a reload takes effect between batches.
class SourceRunner {
 public:
  SourceRunner(Context& context, std::string name);

  // Builds a source that emits here once it is started. Throws Error.
  std::unique_ptr<SourceInstance> build(const Factories& factories, const Json& options);
  // For the source that runs, or else for the next.
  void rewire(std::shared_ptr<const BoundProcessor> bound);
  void start(std::unique_ptr<SourceInstance> port, std::string type);
  // Stops and destroys the source; one that cannot read its events again drains first. Batches under way go
  // on.
  void stop();
  // Stops the sources that still drain.
  void end_draining();
  // A held slot has no room. A new source is held so that it cannot overtake the one that it replaces.
  void hold(bool is_held) { is_held_ = is_held; }
  // Takes dead letters through the interceptors again. Only while it runs.
  void replay(const BatchPtr& batch, Callback on_safe);

  // For its ports.
  bool has_room(SourceInstance& port);
  void emit(const std::shared_ptr<const BoundProcessor>& bound, std::unique_ptr<Batch> batch,
            Callback on_safe, bool can_reread, bool is_replay = false);
  void drop(std::string_view reason, uint64_t events);

  // Since when the running source has waited for room, if it does.
  std::optional<Instant> waits_since() const;
  // These resume a source if it waits and there is room for it.
  void resume();
  void resume_draining();
  // The lanes that a draining source waits for.
  std::vector<ChannelRunner*> awaited_lanes() const;

  // At the end of a stop: gives up on the interceptors. Events that cannot be read again go to the dead
  // letters, masked, and are replayed when a source of this name starts.
  void save_unprocessed();
  // Tells the node of the dead letters that were not stored in time.
  void report_unsaved() const;

  bool is_running() const { return running_ != nullptr; }
  bool is_processing() const { return !jobs_.empty(); }
  bool is_busy() const { return is_processing() || refused_events_ > 0 || !draining_.empty(); }
  bool is_exhausted() const { return !running_ || running_->source->is_exhausted(); }
  // Events on their way to the dead letters.
  uint64_t queued() const { return refused_events_; }
  status::Source status() const;
  // Nullopt if the source has nothing to do with that file.
  std::optional<status::FileReader> explain(const std::string& path) const;

 private:
  struct Work {
    Work(const processing::Processor& processor, std::unique_ptr<Batch> batch, bool is_replay)
        : run(processor, std::move(batch), nullptr, is_replay) {}

    processing::Processor::Run run;
    std::optional<processing::Processor::Outcome> outcome;
  };
  struct Job {
    std::shared_ptr<const BoundProcessor> bound;
    std::shared_ptr<Work> work;
    size_t events;
    Callback on_safe;
    BatchPtr original;  // as the source gave it, if it cannot be read again
    bool is_done = false;
  };

  size_t most_jobs() const;
  bool is_open(const SourceInstance& port) const;
  void resume(SourceInstance& port);
  std::string path() const { return "sources." + name_; }
  void start_jobs();
  void run_slice(Job& job);
  void finish_jobs();
  void distribute(const BoundProcessor& bound, size_t events, processing::Processor::Outcome outcome,
                  Callback on_safe, bool can_reread);
  void refuse(Rejection rejection, Callback on_safe, bool can_reread);

  Context& context_;
  const std::string name_;
  std::string type_;
  std::shared_ptr<const BoundProcessor> next_wiring_;
  std::deque<Job> jobs_;
  size_t started_jobs_ = 0;  // from the front
  size_t refused_batches_ = 0;
  uint64_t refused_events_ = 0;
  uint64_t refused_only_copies_ = 0;  // those of them that cannot be read again
  uint64_t in_ = 0;
  bool is_held_ = false;
  bool has_given_up_ = false;  // on its jobs
  Lifetime lifetime_;
  std::list<std::unique_ptr<SourceInstance>> draining_;
  std::unique_ptr<SourceInstance> running_;
};

}  // namespace rollway::pipeline
