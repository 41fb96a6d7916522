#include "node/sinks/common/line_sink.h"

#include <algorithm>
#include <list>
#include <map>

namespace rollway::sinks {
namespace {

// Each of the group being written and the group that waits.
constexpr size_t kMaxGroupSize = 1 * kMiB;

BatchPtr select(const BatchPtr& batch, std::vector<size_t> indices) {
  if (indices.size() == batch->events.size()) return batch;
  std::sort(indices.begin(), indices.end());
  std::vector<Event> events;
  events.reserve(indices.size());
  for (const size_t index : indices) events.push_back(batch->events[index]);
  return Batch::part_of(batch, std::move(events));
}

// One for each reason, with the detail of its first event.
std::vector<Rejection> rejections_of(const EncodedBatch& encoded) {
  std::map<std::string, std::pair<std::string, std::vector<size_t>>> by_reason;
  for (const EncodedBatch::Refusal& refusal : encoded.refused) {
    auto& [detail, indices] = by_reason[refusal.reason];
    if (indices.empty()) detail = refusal.detail;
    indices.push_back(refusal.index);
  }
  std::vector<Rejection> rejections;
  rejections.reserve(by_reason.size());
  for (const auto& [reason, part] : by_reason) {
    rejections.push_back({{reason, part.first}, select(encoded.delivery.batch, part.second)});
  }
  return rejections;
}

struct Routes : Resource {
  explicit Routes(Node& /*node*/) {}
  std::map<std::string, std::weak_ptr<WriteQueue>> by_name;
};

}  // namespace

// Lets the sinks of one destination write one at a time, in the order in which they asked.
class WriteQueue : public std::enable_shared_from_this<WriteQueue> {
 public:
  explicit WriteQueue(Loop& loop) : rest_(loop) {}

  static std::shared_ptr<WriteQueue> join(Node& node, const std::string& name, LineSink& sink) {
    auto& routes = node.resource<Routes>().by_name;
    std::erase_if(routes, [](const auto& named) { return named.second.expired(); });
    std::shared_ptr<WriteQueue> route = routes[name].lock();
    if (!route) routes[name] = route = std::make_shared<WriteQueue>(node.loop);
    route->members_.push_back(&sink);
    return route;
  }

  void leave(LineSink& sink) {
    members_.remove(&sink);
    turns_.remove(&sink);
  }

  bool is_resting() const { return rest_.is_pending(); }

  void ask_turn(LineSink& sink) {
    turns_.push_back(&sink);
    give_turn();
  }

  void note_success() { delay_ = 0ms; }

  void note_failure() {
    delay_ = std::clamp<Millis>(2 * delay_, 50ms, 1s);
    rest_.start(delay_, [this] {
      for (LineSink* sink : members_) sink->port_.wake();
    });
    for (LineSink* sink : std::exchange(turns_, {})) sink->recall();
  }

  void cancel_turn(LineSink& sink) { turns_.remove(&sink); }

 private:
  void give_turn() {
    if (is_busy_ || turns_.empty()) return;
    is_busy_ = true;
    LineSink* sink = turns_.front();
    turns_.pop_front();
    sink->write_queued([route = weak_from_this()] {
      if (const auto self = route.lock()) {
        self->is_busy_ = false;
        self->give_turn();
      }
    });
  }

  std::list<LineSink*> members_;
  std::list<LineSink*> turns_;
  bool is_busy_ = false;
  Millis delay_{};
  Timer rest_;
};

LineSink::LineSink(const SinkSetup& setup, std::string route, Workers& workers,
                   std::shared_ptr<LineWriter> writer)
    : port_(setup.port),
      workers_(workers),
      codec_(setup.normalised["codec"].text()),
      writer_(std::move(writer)),
      queue_key_(std::move(route)),
      queue_(WriteQueue::join(setup.node, queue_key_, *this)) {}

LineSink::~LineSink() { queue_->leave(*this); }

bool LineSink::is_ready() const { return queued_bytes_ < kMaxGroupSize && !queue_->is_resting(); }

void LineSink::send(Delivery delivery) {
  queued_bytes_ += delivery.batch->footprint();
  queued_.push_back(std::move(delivery));
  if (queued_.size() == 1) queue_->ask_turn(*this);
}

void LineSink::recall() {
  queue_->cancel_turn(*this);
  queued_bytes_ = 0;
  for (const Delivery& delivery : std::exchange(queued_, {})) port_.settle(delivery.id, delivery.batch);
}

void LineSink::report(status::Sink& status) const { status.replaced_bytes = replaced_bytes_; }

void LineSink::write_queued(const Callback& done) {
  struct Group {
    std::vector<EncodedBatch> batches;
    std::string trouble;
    size_t replaced_bytes = 0;
  };
  const auto group = std::make_shared<Group>();
  for (Delivery& delivery : std::exchange(queued_, {})) group->batches.push_back({std::move(delivery)});
  queued_bytes_ = 0;

  auto finish = lifetime_.guard([this, group] {
    replaced_bytes_ += group->replaced_bytes;
    port_.set_trouble(group->trouble.empty() ? std::nullopt : std::optional(Error(group->trouble)));
    group->trouble.empty() ? queue_->note_success() : queue_->note_failure();
    for (const EncodedBatch& encoded : group->batches) {
      const auto& [id, batch] = encoded.delivery;
      port_.settle(id, encoded.unsent.empty() ? nullptr : select(batch, encoded.unsent),
                   rejections_of(encoded));
    }
    port_.wake();
  });
  workers_.run(
      [group, codec = codec_, writer = writer_] {
        for (EncodedBatch& encoded : group->batches) {
          encoded.lines = codec.encode(*encoded.delivery.batch, encoded.arena, &group->replaced_bytes);
        }
        group->trouble = writer->write(group->batches);
      },
      [finish, done](const std::optional<Error>& failure) mutable {
        ROLLWAY_CHECK(!failure);
        finish();
        done();
      });
}

}  // namespace rollway::sinks
