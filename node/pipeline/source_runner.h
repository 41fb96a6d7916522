#pragma once

#include <list>

#include "node/pipeline/processing_queue.h"

namespace rollway::pipeline {

// Runs the source of one name through all its versions: starts, rewires, drains and stops it, and applies
// backpressure. All the versions share one ProcessingQueue, which keeps their batches in order.
class SourceRunner {
 public:
  // One version of the source. An old one may still drain, through its own processor, while the next runs.
  struct Instance final : SourcePort {
    explicit Instance(SourceRunner& owner) : runner(owner) {}

    bool has_room() override;
    void emit(std::unique_ptr<Batch> batch, Callback on_safe) override;
    void drop(std::string_view reason, uint64_t events) override;
    // Resumes the source if it is blocked and there is room again.
    void resume();

    SourceRunner& runner;
    std::string type;
    std::shared_ptr<const BoundProcessor> bound;  // null until it starts
    bool is_draining = false;
    std::optional<Instant> blocked_since;  // while it waits for room
    Lifetime lifetime;
    std::unique_ptr<Source> source;
  };

  SourceRunner(Context& context, std::string name)
      : context_(context), name_(std::move(name)), queue_(context, name_) {}

  // Builds a source for start(). Throws Error.
  std::unique_ptr<Instance> prepare(const Factories& factories, const Json& options);
  void start(std::unique_ptr<Instance> instance, std::shared_ptr<const BoundProcessor> bound);
  // Gives the running source another processor.
  void rewire(std::shared_ptr<const BoundProcessor> bound);
  // Destroys the running source, after a drain if it cannot read its events again. Its batches continue.
  void stop();
  // Stops the sources that still drain.
  void abort_draining();
  // While it is paused, the running source has no room. Draining sources are not affected.
  void set_paused(bool is_paused) { is_paused_ = is_paused; }
  // Takes dead letters through the interceptors again. Only while it runs.
  void replay(const BatchPtr& batch, Callback on_safe);

  // Null if no source runs.
  Instance* running() const { return running_.get(); }
  // Resumes the draining sources that have room. During a stop it may first make room, by saving to disk.
  void resume_draining();

  const std::shared_ptr<interceptors::StepStates>& step_states() const { return step_states_; }
  ProcessingQueue& queue() { return queue_; }
  bool is_busy() const {
    return queue_.is_processing() || queue_.rejected_events() > 0 || !draining_.empty() || !retired_.empty();
  }
  // Whether the running source has more to emit, for --once.
  bool has_input() const { return running_ && !running_->source->is_exhausted(); }
  // Only while it runs.
  status::Source status() const;
  // Adds the source to `readers` if one of its options matches `path`. Only while it runs.
  void explain(const std::string& path, std::vector<status::FileReader>& readers) const;

 private:
  bool has_room_for(const Instance& instance) const;
  void retire(std::shared_ptr<const BoundProcessor> bound);
  void flush_retired();

  Context& context_;
  const std::string name_;
  ProcessingQueue queue_;
  const std::shared_ptr<interceptors::StepStates> step_states_ = std::make_shared<interceptors::StepStates>();
  // Processors that get no more events, and whose steps may still have something to report.
  std::vector<std::shared_ptr<const BoundProcessor>> retired_;
  DeferredCall deferred_flush_{context_.node.loop, [this] { flush_retired(); }};
  bool is_paused_ = false;
  std::list<std::unique_ptr<Instance>> draining_;
  std::unique_ptr<Instance> running_;
};

}  // namespace rollway::pipeline
