#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "node/graph/lane.h"
#include "node/graph/scope.h"
#include "node/runtime/component.h"
#include "shared/processing/processor.h"

namespace rollway {

// A source's interceptors and selector, with the lane for each of the processor's channels.
struct Wiring {
  std::shared_ptr<const Processor> processor;
  std::vector<std::shared_ptr<Lane>> lanes;
};

// One source name in the graph. It takes the source's batches through the processor, on workers unless the
// work is light, and puts them into their channels in the order in which they came. Each batch keeps the
// wiring that it started with, so a reload takes effect between batches.
class SourceSlot final : public Outlet {
 public:
  SourceSlot(Scope& scope, std::string name);

  // Builds a source that emits here once it is started. Throws Error.
  std::unique_ptr<Source> build(const Factories& factories, const Json& options);
  void rewire(std::shared_ptr<const Wiring> wiring);
  void start(std::unique_ptr<Source> source, std::string type);
  // Stops and destroys the source. Batches under way go on.
  void stop();
  // A held slot has no room. A new source is held so that it cannot overtake the one that it replaces.
  void hold(bool is_held) { is_held_ = is_held; }

  bool has_room() override;
  void emit(std::unique_ptr<Batch> batch, Callback on_safe) override;
  void drop(std::string_view reason, uint64_t events) override;

  bool is_open() const;
  // Since when the source has waited for room, if it does.
  std::optional<Instant> waits_since() const { return is_waiting_ ? blocked_since_ : std::nullopt; }
  void resume();

  bool is_running() const { return source_ != nullptr; }
  bool is_processing() const { return !jobs_.empty(); }
  bool is_busy() const { return is_processing() || refused_events_ > 0; }
  bool is_exhausted() const { return !source_ || source_->is_exhausted(); }
  // Events on their way to the dead letters.
  uint64_t queued() const { return refused_events_; }
  Json status() const;
  // Null if the source has nothing to do with that file.
  Json explain(const std::string& path) const;

 private:
  struct Work {
    Work(const Processor& processor, std::unique_ptr<Batch> batch) : run(processor, std::move(batch)) {}

    Processor::Run run;
    std::optional<Processor::Outcome> outcome;
  };
  struct Job {
    std::shared_ptr<const Wiring> wiring;
    std::shared_ptr<Work> work;
    size_t events;
    Callback on_safe;
    bool is_done = false;
  };

  size_t most_jobs() const;
  void start_jobs();
  void run_slice(Job& job);
  void finish_jobs();
  void distribute(const Wiring& wiring, size_t events, Processor::Outcome outcome, Callback on_safe);
  void refuse(Processor::Refusal refusal, Callback on_safe);

  Scope& scope_;
  const std::string name_;
  std::string type_;
  std::shared_ptr<const Wiring> wiring_;
  std::deque<Job> jobs_;
  size_t started_jobs_ = 0;  // from the front
  size_t refused_batches_ = 0;
  uint64_t refused_events_ = 0;
  uint64_t in_ = 0;
  bool is_held_ = false;
  bool is_waiting_ = false;
  std::optional<Instant> blocked_since_;
  Lifetime lifetime_;
  std::unique_ptr<Source> source_;
};

}  // namespace rollway
