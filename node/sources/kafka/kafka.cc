#include <algorithm>
#include <map>

#include "node/runtime/source.h"
#include "node/sources/kafka/consumer.h"
#include "node/sources/kafka/record_decoder.h"

namespace rollway::sources::kafka {
namespace {

// Keeps the consumers of stopped sources until they have committed and left their groups.
class Consumers : public Resource {
 public:
  explicit Consumers(Node& node) : worker(node.loop, "rollway-group", 1) {}

  void retire(std::unique_ptr<Consumer> consumer) {
    Consumer* const key = consumer.get();
    leaving_.emplace(key, std::move(consumer));
    key->leave([this, key] {
      leaving_.erase(key);
      if (leaving_.empty() && on_closed_) on_closed_();
    });
  }

  // Whether it would fence a consumer that has yet to make its last commit.
  bool would_fence(const Consumer& consumer) const {
    return std::ranges::any_of(leaving_,
                               [&](const auto& entry) { return entry.first->is_same_instance(consumer); });
  }

  void close(const Callback& done) override {
    on_closed_ = done;
    for (const auto& [key, consumer] : leaving_) consumer->skip_drain();
    if (leaving_.empty()) done();
  }

  Workers worker;

 private:
  std::map<Consumer*, std::unique_ptr<Consumer>> leaving_;
  Callback on_closed_;
};

class KafkaSource final : public Source {
 public:
  explicit KafkaSource(const SourceSetup& setup)
      : port_(setup.port),
        decoder_(setup.normalised),
        consumers_(setup.node.resource<Consumers>()),
        consumer_(std::make_unique<Consumer>(setup.node, consumers_.worker, setup.normalised)),
        join_timer_(setup.node.loop),
        next_turn_(setup.node.loop) {}

  void start() override {
    if (consumers_.would_fence(*consumer_)) return join_timer_.start(20ms, [this] { start(); });
    consumer_->join([this] { resume(); },
                    [this](uint64_t records) { port_.drop("deleted_in_kafka", records); });
  }

  void stop() override {
    join_timer_.cancel();
    next_turn_.cancel();
    consumers_.retire(std::move(consumer_));
  }

  void resume() override {
    if (!port_.has_room()) return;
    auto batch = std::make_unique<Batch>();
    Callback on_safe = consumer_->read(
        [&](const FetchedRecord& record) { batch->events.push_back(decoder_.decode(record, batch->arena)); });
    if (!on_safe) return;
    port_.emit(std::move(batch), std::move(on_safe));
    next_turn_.start(0ms, [this] { resume(); });
  }

  bool is_exhausted() const override { return consumer_->is_caught_up(); }

  void report(status::Source& status) const override {
    consumer_->report(status);
    status.undecoded = decoder_.undecoded();
  }

 private:
  SourcePort& port_;
  RecordDecoder decoder_;
  Consumers& consumers_;
  std::unique_ptr<Consumer> consumer_;
  Timer join_timer_;
  Timer next_turn_;
};

}  // namespace

std::unique_ptr<Source> make(const SourceSetup& setup) { return std::make_unique<KafkaSource>(setup); }

}  // namespace rollway::sources::kafka
