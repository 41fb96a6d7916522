#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "node/runtime/sink.h"
#include "shared/codec/codec.h"

namespace rollway::sinks {

// A delivery on its way through a LineWriter, which says what became of the events that it did not write.
struct EncodedBatch {
  struct Refusal {
    size_t index = 0;
    std::string reason;
    std::string detail;
  };

  Delivery delivery;
  Arena arena;
  std::vector<std::string_view> lines;  // one for each event, without its newline
  std::vector<size_t> unsent;
  std::vector<Refusal> refused;
};

// The blocking half of a LineSink. It is called on a worker, once at a time, and may outlive its sink.
class LineWriter {
 public:
  virtual ~LineWriter() = default;

  // Returns why some lines are unsent, or "". It does not throw.
  virtual std::string write(std::vector<EncodedBatch>& batches) = 0;
};

class WriteQueue;

// A sink that writes one event a line to something local.
//
// All that arrives during one write goes into the next, so syncs are shared under load and nothing waits
// on a timer. Sinks with one route take turns in one queue, which keeps the order across a reload. After a
// failure all that is queued goes back to the channels, and the route rests for up to a second.
class LineSink : public Sink {
 public:
  LineSink(const SinkSetup& setup, std::string route, Workers& workers, std::shared_ptr<LineWriter> writer);
  ~LineSink() override;

  bool is_ready() const override;
  void send(Delivery delivery) override;
  void recall() override;
  std::optional<std::string> queue_key() const override { return queue_key_; }
  void report(status::Sink& status) const override;

 private:
  friend class WriteQueue;

  void write_queued(const Callback& done);

  SinkPort& port_;
  Workers& workers_;
  codec::Codec codec_;
  std::shared_ptr<LineWriter> writer_;
  std::string queue_key_;
  std::shared_ptr<WriteQueue> queue_;
  std::vector<Delivery> queued_;
  size_t queued_bytes_ = 0;
  uint64_t replaced_bytes_ = 0;
  Lifetime lifetime_;
};

}  // namespace rollway::sinks
