#include "node/sinks/common/dry_run.h"

#include "node/sinks/objects/partitioner.h"
#include "shared/base/units.h"

namespace rollway::sinks::objects {
namespace {

class ObjectDryRun : public CodecDryRun {
 public:
  ObjectDryRun(Node& node, Destination destination)
      : CodecDryRun(destination.options.codec.form, 1),
        partitioner_(destination),
        store_(std::move(destination.store)),
        deadline_(node.loop) {}

  Preview preview(const Batch& batch) const override {
    std::string partition;
    const std::optional<RejectionCause> fault = partitioner_.render(batch.events.front(), batch, partition);
    return fault ? Preview{.rejection = fault->detail} : CodecDryRun::preview(batch);
  }

  void probe(const std::vector<std::string>& /*topics*/, OnProbe done) override {
    deadline_.start(kProbeTimeout, [this, done] {
      check_.reset();
      done(probe_fails(fmt::format("the store has not answered for {}", format_duration(kProbeTimeout))));
    });
    check_ = store_->probe([this, done](Probe probe) {
      deadline_.cancel();
      done(std::move(probe));
    });
  }

 private:
  const Partitioner partitioner_;
  const std::shared_ptr<ObjectStore> store_;
  net::Pending check_;
  Timer deadline_;
};

}  // namespace

std::unique_ptr<SinkDryRun> make_dry_run(Node& node, Destination destination) {
  return std::make_unique<ObjectDryRun>(node, std::move(destination));
}

}  // namespace rollway::sinks::objects
