#pragma once

#include <memory>
#include <vector>

#include "node/pipeline/channel_runner.h"
#include "node/runtime/factories.h"
#include "shared/processing/processor.h"

namespace rollway::pipeline {

class SourceRunner;

// A source's interceptors and selector, with the lane for each of the processor's channels.
struct BoundProcessor {
  std::shared_ptr<const processing::Processor> processor;
  std::vector<std::shared_ptr<ChannelRunner>> lanes;
};

// One version of a source, and its way into the graph. A version that drains keeps the wiring that it had,
// while the next one already runs in the same slot.
struct SourceInstance final : SourcePort {
  explicit SourceInstance(SourceRunner& owner) : slot(owner) {}

  bool has_room() override;
  void emit(std::unique_ptr<Batch> batch, Callback on_safe) override;
  void drop(std::string_view reason, uint64_t events) override;

  SourceRunner& slot;
  std::shared_ptr<const BoundProcessor> bound;
  bool is_draining = false;
  bool is_waiting = false;  // for room
  Instant waits_since;
  Lifetime lifetime;
  std::unique_ptr<Source> source;
};

}  // namespace rollway::pipeline
