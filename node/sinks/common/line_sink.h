#pragma once

#include <span>

#include "node/runtime/delivery_outcome.h"
#include "shared/codec/codec.h"

namespace rollway::sinks {

// A delivery as lines, for a LineWriter. The writer marks each event that it does not write.
struct EncodedBatch {
  // Events with one reason become one rejection, which has the detail of the first.
  void reject(size_t index, const RejectionCause& cause) {
    outcome.reject(index, first_causes.try_emplace(cause.reason, cause).first->second);
  }

  DeliveryOutcome outcome;
  Arena arena;
  std::vector<std::string_view> lines;                 // one for each event, without its newline
  std::map<std::string, RejectionCause> first_causes;  // by reason
};

// The blocking half of a LineSink. It is called on a worker, one call at a time, and may outlive its sink.
class LineWriter {
 public:
  virtual ~LineWriter() = default;

  // Returns the error that left lines unsent, if any. It does not throw.
  virtual std::optional<Error> write(std::span<EncodedBatch> batches) = 0;
};

// A sink that writes one event per line to a local destination.
//
// All batches that arrive during one write go into the next, so they share a sync under load. With
// `linger`, a small write also waits until that long after the start of the one before it.
// Sinks with the same key write through one queue, which keeps the order across a reload.
// After a failure, all queued batches go back to their channels, and the queue backs off for up to a second.
//
// A write cannot be interrupted. One that hangs becomes trouble, and a recall gives up on it: its batches go
// back to their channels, and repeat if it ends well after all.
class LineSink : public Sink {
 public:
  LineSink(const SinkSetup& setup, codec::Codec::Form form, std::string queue_key,
           std::shared_ptr<LineWriter> writer, Millis linger = 0ms);
  ~LineSink() override;

  bool is_ready() const override;
  void send(Delivery delivery) override;
  void recall() override;
  void flush(Flush why) override;
  std::optional<std::string> queue_key() const override { return queue_key_; }
  void report(status::Sink& status) const override { status.replaced_bytes = replaced_bytes_; }

 protected:
  // Where the writes run, in order.
  const WorkQueue& worker() const;

 private:
  class WriteQueue;

  void write_pending(const Callback& done);
  void give_up_write();

  SinkPort& port_;
  codec::Codec codec_;
  std::shared_ptr<LineWriter> writer_;
  std::string queue_key_;
  const Millis linger_;
  std::shared_ptr<WriteQueue> queue_;
  std::vector<Delivery> pending_;  // for the next write
  size_t pending_bytes_ = 0;
  int64_t awaited_bytes_ = 0;      // the next write lingers for this much more text
  std::vector<Delivery> writing_;  // empty if no write is under way, or it was given up
  bool has_given_up_ = false;
  Timer give_up_timer_;
  uint64_t replaced_bytes_ = 0;
  Lifetime lifetime_;
};

}  // namespace rollway::sinks
