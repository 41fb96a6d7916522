#pragma once

#include <functional>
#include <vector>

#include "controller/commands/usage/sample.h"
#include "controller/commands/usage/sink_bytes.h"

namespace rollway::commands {

// An event that reaches at least one sink. It views its batch.
struct SentEvent {
  const Event* event;
  double weight;
  std::vector<EventBytes> bytes;  // for each sink that sends it
};

struct SinkTotals {
  catalog::SinkFormat sink;
  double events = 0;
  double bytes = 0;
  // Of the batches that were compressed to find the ratio.
  double bytes_tried = 0;
  double bytes_compressed = 0;

  double compressed_bytes() const { return bytes_tried > 0 ? bytes * bytes_compressed / bytes_tried : bytes; }
};

// Runs batches of a sample through one version of its source's steps, and adds up what the sinks would send.
class SinkMeter {
 public:
  using Observer = std::function<void(const SentEvent&)>;

  // `options` are the source's, normalised. `sample` must outlive this. Throws Error.
  SinkMeter(const UsageSample& sample, const Json& options);

  void run(const BatchPtr& batch, const Observer& observer);

  const std::vector<SinkTotals>& sinks() const { return sinks_; }
  double bytes() const;
  double compressed_bytes() const;
  // How many times a step has failed or found no match.
  int64_t step_failures() const;
  // Whether some step's result depends on when events arrive. Such steps let all events pass here.
  bool has_timed_steps() const { return !processor_.states().empty(); }

 private:
  const UsageSample& sample_;
  processing::Processor processor_;
  std::vector<SinkTotals> sinks_;  // by the processor's number of the channel
  size_t batches_ = 0;
};

}  // namespace rollway::commands
