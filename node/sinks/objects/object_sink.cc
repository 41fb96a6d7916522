#include "node/runtime/delivery_outcome.h"
#include "node/sinks/objects/stage.h"
#include "node/storage/staged_folders.h"

namespace rollway::sinks::objects {
namespace {

// The node's stages. Each lives while it has a sink or events.
class Stages : public Resource {
 public:
  explicit Stages(Node& node) : node_(node), sweep_(node.loop, [this] { sweep(); }) {}

  std::shared_ptr<Stage> open(const std::string& topology, const std::string& sink) {
    std::shared_ptr<Stage>& stage = stages_[{topology, sink}];
    if (!stage) {
      stage = std::make_shared<Stage>(node_, fmt::format("{}: sinks.{}", topology, sink),
                                      node_.resource<storage::StagedFolders>().claim(topology, sink),
                                      [this] { sweep_.schedule(); });
    }
    return stage;
  }

  void close(const Callback& done) override {
    const auto left = std::make_shared<size_t>(stages_.size() + 1);
    const Callback closed = [left, done] {
      if (--*left == 0) done();
    };
    for (const auto& [name, stage] : stages_) stage->close(closed);
    closed();
  }

  void report(status::Node& status) const override {
    for (const auto& [name, stage] : stages_) {
      if (!status.staged.trouble) status.staged.trouble = stage->orphan_trouble();
    }
  }

 private:
  void sweep() {
    std::erase_if(stages_, [](const auto& entry) { return entry.second->is_idle(); });
  }

  Node& node_;
  std::map<std::pair<std::string, std::string>, std::shared_ptr<Stage>> stages_;  // by topology and sink
  DeferredCall sweep_;
};

// One version of a sink, as the pipeline sees its Stage.
class ObjectSink : public Sink {
 public:
  ObjectSink(const SinkSetup& setup, Destination destination)
      : node_(setup.node),
        port_(setup.port),
        topology_(setup.topology),
        name_(setup.name),
        destination_(std::move(destination)) {}

  ~ObjectSink() override { ObjectSink::retire(); }

  void start() override {
    stage_ = node_.resource<Stages>().open(topology_, name_);
    stage_->attach(port_, std::move(destination_));
  }

  void retire() override {
    if (stage_) stage_->detach(port_);
  }

  bool is_ready() const override { return stage_->is_ready(); }

  void send(Delivery delivery) override {
    stage_->stage(delivery.batch,
                  lifetime_.guard([this, delivery](const ObjectTable::Rejections* rejections) {
                    if (rejections == nullptr) return port_.settle(delivery.id, delivery.batch);
                    DeliveryOutcome outcome(delivery);
                    for (const auto& [index, cause] : *rejections) outcome.reject(index, cause);
                    outcome.settle(port_);
                  }));
  }

  // A delivery waits only for the node's own disk.
  void recall() override {}

  std::optional<std::string> queue_key() const override {
    return fmt::format("staged:{}/{}", topology_, name_);
  }

  void flush(Flush why) override {
    if (why == Flush::kEnd) stage_->flush();
  }

  bool has_staged() const override { return stage_->has_events(); }
  void report(status::Sink& status) const override { stage_->report(status); }

 private:
  Node& node_;
  SinkPort& port_;
  const std::string topology_;
  const std::string name_;
  Destination destination_;  // until it starts
  std::shared_ptr<Stage> stage_;
  Lifetime lifetime_;
};

}  // namespace

std::unique_ptr<Sink> make_sink(const SinkSetup& setup, Destination destination) {
  return std::make_unique<ObjectSink>(setup, std::move(destination));
}

}  // namespace rollway::sinks::objects
