#include "node/sinks/common/line_sink.h"

#include <list>

#include "node/runtime/shared_by_key.h"
#include "shared/base/backoff.h"

namespace rollway::sinks {

// A sink holds about this much for its next write, and as much again in the write under way.
constexpr size_t kMaxPendingSize = 1 * kMiB;
// More text than this hardly compresses better, so it does not linger.
constexpr int64_t kLingerSize = 32 * kKiB;
// How long a write may take before it is trouble, and how long after a recall before it is given up.
constexpr Millis kSlowWriteTime = 10s;
constexpr Millis kRecallGrace = 1s;

// Lets the sinks of one destination write one at a time, in the order in which they asked.
class LineSink::WriteQueue : public std::enable_shared_from_this<WriteQueue> {
 public:
  explicit WriteQueue(Node& node)
      : worker(node.io), retry_timer_(node.loop), linger_timer_(node.loop), slow_timer_(node.loop) {}

  void attach(LineSink& sink) { sinks_.push_back(&sink); }
  void detach(LineSink& sink) {
    sinks_.remove(&sink);
    cancel_write(sink);
  }

  void request_write(LineSink& sink) {
    waiting_.push_back(&sink);
    start_write();
  }
  void cancel_write(LineSink& sink) { waiting_.remove(&sink); }

  bool is_backing_off() const { return retry_timer_.is_pending(); }
  void note_success() { backoff_.reset(); }
  // Recalls the waiting batches too, so that they cannot overtake the failed ones.
  void note_failure() {
    retry_timer_.start(backoff_.next(), [this] {
      for (LineSink* sink : sinks_) sink->port_.wake();
    });
    for (LineSink* sink : std::exchange(waiting_, {})) sink->recall();
  }

  void start_write() {
    if (is_writing_ || waiting_.empty()) return;
    LineSink* sink = waiting_.front();
    if (const Millis left = sink->linger_ - since(write_start_);
        left > 0ms && sink->awaited_bytes_ > 0 && waiting_.size() == 1) {
      if (!linger_timer_.is_pending()) linger_timer_.start(left, [this] { start_write(); });
      return;
    }
    linger_timer_.cancel();
    is_writing_ = true;
    waiting_.pop_front();
    watch_write(now());
    sink->write_pending([queue = weak_from_this()] {
      if (const auto self = queue.lock()) {
        self->is_writing_ = false;
        // A sink that has nothing to write would otherwise go on showing the slow write.
        if (since(self->write_start_) >= kSlowWriteTime && !self->is_backing_off()) {
          for (LineSink* each : self->sinks_) each->port_.set_trouble(std::nullopt);
        }
        self->start_write();
      }
    });
  }

  const WorkQueue worker;

 private:
  // Restarting the timer for each write would cost a system call, so it checks the time again.
  void watch_write(Instant start) {
    write_start_ = start;
    if (slow_timer_.is_pending()) return;
    slow_timer_.start(std::max<Millis>(kSlowWriteTime - since(start), 1s), [this] {
      if (!is_writing_) return;
      watch_write(write_start_);
      if (since(write_start_) < kSlowWriteTime) return;
      const Error trouble("a write has taken over {}; check the file system",
                          format_duration(kSlowWriteTime));
      for (LineSink* sink : sinks_) sink->port_.set_trouble(trouble);
    });
  }

  std::list<LineSink*> sinks_;
  std::list<LineSink*> waiting_;
  bool is_writing_ = false;
  Backoff backoff_{50ms, 1s};
  Timer retry_timer_;
  Timer linger_timer_;
  Instant write_start_;
  Timer slow_timer_;
};

LineSink::LineSink(const SinkSetup& setup, codec::Codec::Form form, std::string queue_key,
                   std::shared_ptr<LineWriter> writer, Millis linger)
    : port_(setup.port),
      codec_(form),
      writer_(std::move(writer)),
      queue_key_(std::move(queue_key)),
      linger_(linger),
      give_up_timer_(setup.node.loop) {
  auto& queues = setup.node.resource<SharedByKey<WriteQueue>>();
  queue_ = queues.get(queue_key_, [&] { return std::make_shared<WriteQueue>(setup.node); });
  queue_->attach(*this);
}

LineSink::~LineSink() { queue_->detach(*this); }

const WorkQueue& LineSink::worker() const { return queue_->worker; }

bool LineSink::is_ready() const {
  return pending_bytes_ < kMaxPendingSize && !queue_->is_backing_off() && !has_given_up_;
}

void LineSink::send(Delivery delivery) {
  pending_bytes_ += delivery.batch->footprint();
  if (pending_.empty()) awaited_bytes_ = linger_ > 0ms ? kLingerSize : 0;
  for (const Event& event : delivery.batch->events) {
    if (awaited_bytes_ <= 0) break;
    awaited_bytes_ -= std::ssize(event.body) + 1;
  }
  if (pending_bytes_ >= kMaxPendingSize) awaited_bytes_ = 0;
  pending_.push_back(std::move(delivery));
  pending_.size() == 1 ? queue_->request_write(*this) : queue_->start_write();
}

void LineSink::flush(Flush /*why*/) {
  awaited_bytes_ = 0;
  queue_->start_write();
}

void LineSink::recall() {
  queue_->cancel_write(*this);
  pending_bytes_ = 0;
  for (const Delivery& delivery : std::exchange(pending_, {})) port_.settle(delivery.id, delivery.batch);
  if (!writing_.empty() && !give_up_timer_.is_pending())
    give_up_timer_.start(kRecallGrace, [this] { give_up_write(); });
}

void LineSink::give_up_write() {
  has_given_up_ = true;
  for (const Delivery& delivery : std::exchange(writing_, {})) port_.settle(delivery.id, delivery.batch);
}

void LineSink::write_pending(const Callback& done) {
  struct Write {
    std::vector<EncodedBatch> batches;
    std::optional<Error> error;
    size_t replaced_bytes = 0;
  };
  const auto write = std::make_shared<Write>();
  writing_ = std::exchange(pending_, {});
  for (const Delivery& delivery : writing_) write->batches.push_back({DeliveryOutcome(delivery)});
  pending_bytes_ = 0;

  auto finish = lifetime_.guard([this, write] {
    if (std::exchange(has_given_up_, false)) write->batches.clear();
    writing_.clear();
    give_up_timer_.cancel();
    replaced_bytes_ += write->replaced_bytes;
    port_.set_trouble(write->error);
    write->error ? queue_->note_failure() : queue_->note_success();
    for (const EncodedBatch& batch : write->batches) batch.outcome.settle(port_);
    port_.wake();
  });
  worker().run(
      [write, codec = codec_, writer = writer_] {
        for (EncodedBatch& batch : write->batches)
          batch.lines = codec.encode(*batch.outcome.batch(), batch.arena, &write->replaced_bytes);
        write->error = writer->write(write->batches);
      },
      [finish, done](const std::optional<Error>& failure) mutable {
        ROLLWAY_CHECK(!failure);
        finish();
        done();
      });
}

}  // namespace rollway::sinks
