#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "node/runtime/component_setup.h"
#include "shared/event/batch.h"
#include "shared/status/status.h"

namespace rollway {

// Where a source hands its events to the pipeline.
class SourcePort {
 public:
  virtual ~SourcePort() = default;

  // Ask before reading. After a "no", Source::resume() is called when there is room again.
  virtual bool has_room() = 0;

  // Always accepts, so keep batches near 256 KiB. Sets `received` if it is 0. `on_safe` is the
  // acknowledgement: it runs once every required channel has made the events safe, never from inside this
  // call. Batches become safe in any order, also after their source is destroyed, and at a stop perhaps
  // never.
  virtual void emit(std::unique_ptr<Batch> batch, Callback on_safe) = 0;

  // Counts events that arrived but could not be kept.
  virtual void drop(std::string_view reason, uint64_t events) = 0;
};

// What every source implements. See ComponentSetup for its constructor.
class Source {
 public:
  virtual ~Source() = default;

  // The commit. Every outgoing source is stopped and destroyed, or told to drain, before a new one starts.
  virtual void start() = 0;
  // Whether unacknowledged events are read or sent again after a restart. If not, the source is drained
  // before it is stopped, and a clean stop saves its undelivered events to disk.
  virtual bool can_reread() const { return true; }
  // Closes its listener or ends its command, and emits what was already sent to it, as room allows. It may
  // use its port, and is resumed, until it calls `done`. stop() follows, sooner if the node cannot wait.
  virtual void drain(const Callback& done) { done(); }
  // It emits nothing after this. What it has emitted stays in the channels.
  virtual void stop() = 0;
  // Backpressure has ended.
  virtual void resume() = 0;

  // For --once: whether all the input has been emitted.
  virtual bool is_exhausted() const { return true; }

  // Adds to its status. Long lists are cut on their way to ZooKeeper, so put what matters most first.
  virtual void report(status::Source& /*status*/) const {}

  // For `rollwayctl why`: what it does with the file at `path`. Nullopt if no option matches the path.
  virtual std::optional<status::FileExplanation> explain(const std::string& /*path*/) const { return {}; }
};

using SourceSetup = ComponentSetup<SourcePort>;

}  // namespace rollway
