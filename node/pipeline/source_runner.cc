#include "node/pipeline/source_runner.h"

namespace rollway::pipeline {

// A shorter wait for room is ordinary backpressure, and status does not show it.
constexpr Millis kMinReportedBlock = 1s;

bool SourceRunner::Instance::has_room() {
  if (runner.has_room_for(*this)) return true;
  if (blocked_since) return false;
  blocked_since = now();
  // This leads to resume_draining(), which can make room.
  if (is_draining) runner.context_.on_progress();
  return false;
}

void SourceRunner::Instance::emit(std::unique_ptr<Batch> batch, Callback on_safe) {
  runner.queue_.push(bound, std::move(batch), std::move(on_safe), source->can_reread());
}

void SourceRunner::Instance::drop(std::string_view reason, uint64_t events) {
  runner.queue_.drop(reason, events);
}

void SourceRunner::Instance::resume() {
  if (!blocked_since || !runner.has_room_for(*this)) return;
  blocked_since.reset();
  source->resume();
}

std::unique_ptr<SourceRunner::Instance> SourceRunner::prepare(const Factories& factories,
                                                              const Json& options) {
  auto instance = std::make_unique<Instance>(*this);
  instance->type = topology::type_of(options);
  const auto make = factories.sources.find(instance->type);
  if (make == factories.sources.end()) throw Error("this node has no {} source", instance->type).at("type");
  instance->source = make->second({context_.node, context_.topology, name_, options, *instance});
  return instance;
}

void SourceRunner::start(std::unique_ptr<Instance> instance, std::shared_ptr<const BoundProcessor> bound) {
  running_ = std::move(instance);
  rewire(std::move(bound));
  running_->source->start();
  queue_.replay_unprocessed();
}

void SourceRunner::rewire(std::shared_ptr<const BoundProcessor> bound) {
  for (size_t i = 0; i < bound->channels.size(); ++i) {
    if (!running_->source->can_reread() || !bound->processor.channels()[i].is_required)
      bound->channels[i]->require_space_for_stop();
  }
  queue_.set_running(bound, running_->source->can_reread());
  retire(std::exchange(running_->bound, std::move(bound)));
}

// In a later turn, when the version that replaces it has started.
void SourceRunner::retire(std::shared_ptr<const BoundProcessor> bound) {
  if (!bound || !bound->processor.has_serial_stage()) return;
  retired_.push_back(std::move(bound));
  deferred_flush_.schedule();
}

void SourceRunner::flush_retired() {
  for (const auto& bound : std::exchange(retired_, {}))
    queue_.flush(bound, running_ ? running_->bound->processor.states() : std::vector<const void*>());
  context_.on_progress();
}

void SourceRunner::stop() {
  if (!running_) return;
  queue_.set_running(nullptr, false);
  if (running_->source->can_reread()) {
    running_->source->stop();
    retire(running_->bound);
    running_.reset();
    return;
  }
  Instance& instance = *draining_.emplace_back(std::move(running_));
  instance.is_draining = true;
  instance.blocked_since.reset();
  const Callback finish = instance.lifetime.guard([this, &instance] {
    instance.source->stop();
    retire(instance.bound);
    draining_.remove_if([&instance](const auto& other) { return other.get() == &instance; });
    context_.on_progress();
  });
  // The source may report the end of its drain from inside its own code, so it is destroyed in a later turn.
  instance.source->drain([&loop = context_.node.loop, finish] { loop.post(finish); });
}

void SourceRunner::abort_draining() {
  for (const auto& instance : draining_) instance->source->stop();
  draining_.clear();
}

void SourceRunner::replay(const BatchPtr& batch, Callback on_safe) {
  queue_.push(running_->bound, Batch::part_of(batch, batch->events), std::move(on_safe), /*can_reread=*/true,
              /*is_replay=*/true);
}

bool SourceRunner::has_room_for(const Instance& instance) const {
  return instance.bound && (!is_paused_ || instance.is_draining) && queue_.has_room(*instance.bound);
}

void SourceRunner::resume_draining() {
  for (const auto& instance : draining_) {
    for (ChannelRunner* runner : instance->bound->required) {
      if (!context_.is_stopping || !instance->blocked_since || runner->has_room()) continue;
      if (!context_.waits_for_sinks || runner->is_stuck() || runner->is_durable())
        runner->channel().start_saving();
    }
    instance->resume();
  }
}

void SourceRunner::explain(const std::string& path, std::vector<status::FileReader>& readers) const {
  std::optional<status::FileExplanation> file = running_->source->explain(path);
  if (!file) return;
  readers.push_back({context_.topology, name_, std::move(*file)});
  for (const auto& [channel, is_required] : running_->bound->processor.channels())
    readers.back().channels.push_back({channel, is_required});
}

status::Source SourceRunner::status() const {
  status::Source status{running_->type, queue_.events_in()};
  const std::optional<Instant>& start = running_->blocked_since;
  if (start && since(*start) >= kMinReportedBlock)
    status.blocked_since = epoch_millis() - since(*start).count();
  running_->bound->processor.report(status);
  running_->source->report(status);
  return status;
}

}  // namespace rollway::pipeline
