#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "shared/event/rejection.h"
#include "shared/interceptors/common/interceptor.h"
#include "shared/json/json.h"
#include "shared/status/status.h"
#include "shared/topology/catalog.h"

namespace rollway::processing {

// A source's interceptors and selector, as both a node and `rollwayctl test` run them.
// Any number of threads may run batches through one processor at once, but through its serial stage, if it
// has one, they must go one at a time and in order.
class Processor {
 public:
  // At most one for each channel, so that its events stay in order. It is required if any of them is.
  struct Route {
    size_t channel;  // an index into channels()
    bool required;
    BatchPtr batch;  // never empty
  };

  // Every event, also one that a step has made, is filtered, dropped, rejected, unrouted, or on one or more
  // routes.
  struct Outcome {
    std::vector<Route> routes;
    std::vector<Rejection> rejections;
    size_t filtered = 0;
    size_t filtered_debug = 0;  // about how many of those are debug lines
    size_t dropped = 0;         // by an interceptor that failed on them
    size_t unrouted = 0;
    // Whether an event was filtered because of an earlier one. The batch is then safe only once all before it
    // are.
    bool has_held_back = false;
  };

  struct RunSettings {
    interceptors::Observer observer;
    // Dead letters skip the steps that they have been through, and those that sample, limit or count.
    bool is_replay = false;
    // Without it, the steps that remember earlier events let all pass, and remember nothing.
    bool uses_state = true;
    std::optional<int64_t> behind_since;  // see Context
    // The steps report now what they have left out so far, except those whose states are among `kept_states`.
    bool is_last = false;
    std::vector<const void*> kept_states;
  };

  struct Destination {
    std::string channel;
    bool is_required;  // whether any event can require it, so that it can cause backpressure
  };

  // `source` is the source's normalised options, with "interceptors" and "selector".
  // Throws Error, whose message starts with the option's path below the source.
  Processor(const Json& source, const interceptors::HostInfo& host_info);

  const std::vector<Destination>& channels() const;

  // Whether it is cheap whatever the events hold, so that it may run on the event loop.
  bool is_light() const;

  bool has_serial_stage() const;
  // When a step next has something to report or forget. Run a batch then, which may be empty.
  std::optional<Instant> next_expiry() const;
  std::vector<const void*> states() const;
  // Each lives as long as the processor.
  std::vector<const interceptors::EventMetric*> metrics() const;

  // The resulting batches may point into the processor, and keep that part of it alive.
  Outcome run(std::unique_ptr<Batch> batch, const interceptors::Observer& observer = nullptr) const;
  Outcome run(std::unique_ptr<Batch> batch, RunSettings settings) const;

  // At shutdown: makes dead letters of events that have not been through the interceptors. It runs all the
  // steps until `deadline`, and then only redacts. The outcome has one rejection and no routes.
  Outcome make_dead_letters(const BatchPtr& batch, Instant deadline) const;

  // run() in time slices, so that a slow batch cannot block other sources or a shutdown.
  // One thread at a time may use it.
  class Run {
   public:
    Run(const Processor& processor, std::unique_ptr<Batch> batch, RunSettings settings);
    ~Run();

    // Works for about `slice`, and on at least one event. Do not call it again after it returns the outcome.
    // It also returns at the start and at the end of the serial stage.
    std::optional<Outcome> advance(Millis slice);
    // Whether the serial stage is next or under way. Call advance() then only if all earlier batches are past
    // theirs.
    bool is_at_serial_stage() const;
    bool is_past_serial_stage() const;

   private:
    struct State;
    std::unique_ptr<State> state_;
  };

  // Adds to the source's status what each interceptor filtered, failed on or hit a limit on.
  void report(status::Source& status) const;

 private:
  struct Impl;
  std::shared_ptr<const Impl> impl_;
};

}  // namespace rollway::processing
