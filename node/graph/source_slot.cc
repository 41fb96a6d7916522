#include "node/graph/source_slot.h"

#include <algorithm>

#include "node/graph/join.h"
#include "node/storage/dead_letters.h"
#include "shared/base/log.h"

namespace rollway {
namespace {

// When the dead letters are this far behind, as with a full quota, the source slows.
constexpr size_t kMostRefusedBatches = 4;
// A shorter wait for room is ordinary pacing, and not worth showing.
constexpr Millis kBlocked = 1s;
// After this long, a job goes to the back of the workers' queue.
constexpr Millis kSlice = 20ms;

}  // namespace

SourceSlot::SourceSlot(Scope& scope, std::string name) : scope_(scope), name_(std::move(name)) {}

std::unique_ptr<Source> SourceSlot::build(const Factories& factories, const Json& options) {
  const auto make = factories.sources.find(options["type"].text());
  if (make == factories.sources.end())
    throw Error("type: this node has no {} source", options["type"].text());
  return make->second({scope_.node, scope_.topology, name_, options, *this});
}

void SourceSlot::rewire(std::shared_ptr<const Wiring> wiring) { wiring_ = std::move(wiring); }

void SourceSlot::start(std::unique_ptr<Source> source, std::string type) {
  type_ = std::move(type);
  source_ = std::move(source);
  source_->start();
}

void SourceSlot::stop() {
  if (source_) source_->stop();
  source_.reset();
  wiring_.reset();
  is_waiting_ = false;
  blocked_since_.reset();
}

// One worker is always left over, so that a source with a ruinous regex cannot stall the others.
size_t SourceSlot::most_jobs() const { return std::max<size_t>(scope_.node.cpu.count(), 2) - 1; }

bool SourceSlot::is_open() const {
  if (!wiring_ || is_held_ || jobs_.size() >= most_jobs() || refused_batches_ >= kMostRefusedBatches)
    return false;
  const Processor& processor = *wiring_->processor;
  for (size_t i = 0; i < wiring_->lanes.size(); ++i) {
    if (!processor.channels()[i].paces) continue;
    const Lane& lane = *wiring_->lanes[i];
    if (!lane.has_room() || (!processor.is_light() && lane.expected > most_jobs())) return false;
  }
  return true;
}

bool SourceSlot::has_room() {
  if (is_open()) return true;
  if (!std::exchange(is_waiting_, true)) blocked_since_ = now();
  return false;
}

void SourceSlot::resume() {
  is_waiting_ = false;
  if (source_) source_->resume();
}

void SourceSlot::emit(std::unique_ptr<Batch> batch, Callback on_safe) {
  if (batch->received == 0) batch->received = epoch_millis();
  scope_.taps.show("sources", name_, *batch);
  const size_t events = batch->events.size();
  if (jobs_.empty() && wiring_->processor->is_light()) {
    distribute(*wiring_, events, wiring_->processor->run(std::move(batch)), std::move(on_safe));
    return;
  }
  for (const std::shared_ptr<Lane>& lane : wiring_->lanes) ++lane->expected;
  jobs_.push_back(
      {wiring_, std::make_shared<Work>(*wiring_->processor, std::move(batch)), events, std::move(on_safe)});
  start_jobs();
}

void SourceSlot::start_jobs() {
  while (started_jobs_ < std::min(jobs_.size(), most_jobs())) run_slice(jobs_[started_jobs_++]);
}

// A deque's elements stay where they are while its ends change.
void SourceSlot::run_slice(Job& job) {
  scope_.node.cpu.run([work = job.work] { work->outcome = work->run.advance(kSlice); },
                      lifetime_.guard([this, &job](const std::optional<Error>& failure) {
                        ROLLWAY_CHECK(!failure);
                        if (!job.work->outcome) return run_slice(job);
                        job.is_done = true;
                        finish_jobs();
                      }));
}

void SourceSlot::finish_jobs() {
  while (!jobs_.empty() && jobs_.front().is_done) {
    Job job = std::move(jobs_.front());
    jobs_.pop_front();
    --started_jobs_;
    for (const std::shared_ptr<Lane>& lane : job.wiring->lanes) --lane->expected;
    distribute(*job.wiring, job.events, std::move(*job.work->outcome), std::move(job.on_safe));
  }
  start_jobs();
  scope_.on_progress();
}

void SourceSlot::distribute(const Wiring& wiring, size_t events, Processor::Outcome outcome,
                            Callback on_safe) {
  Ledger& ledger = scope_.ledger;
  size_t holders = outcome.refusals.size();
  size_t placed = outcome.filtered + outcome.dropped + outcome.unrouted;
  for (const Processor::Refusal& refusal : outcome.refusals) placed += refusal.batch->events.size();
  for (const Processor::Route& route : outcome.routes) {
    placed += route.batch->events.size();
    if (route.required) ++holders;
  }
  in_ += events;
  ledger.in += events;
  ledger.copied += placed - events;
  ledger.filtered += outcome.filtered;
  if (outcome.dropped > 0) ledger.dropped["interceptor_failed"] += outcome.dropped;
  if (outcome.unrouted > 0) ledger.dropped["unrouted"] += outcome.unrouted;

  if (!on_safe) on_safe = [] {};
  if (holders == 0) scope_.node.loop.post(on_safe);
  const Callback release = holders == 0 ? nullptr : after_calls(holders, std::move(on_safe));
  for (Processor::Route& route : outcome.routes) {
    Lane& lane = *wiring.lanes[route.channel];
    if (route.required || lane.has_room()) {
      lane.put(std::move(route.batch), route.required ? release : nullptr);
    } else {
      ledger.dropped["optional_channel_full"] += route.batch->events.size();
    }
  }
  for (Processor::Refusal& refusal : outcome.refusals) refuse(std::move(refusal), release);
}

void SourceSlot::refuse(Processor::Refusal refusal, Callback on_safe) {
  const size_t events = refusal.batch->events.size();
  ++refused_batches_;
  refused_events_ += events;
  Callback count = lifetime_.guard([this, events, reason = refusal.reason] {
    --refused_batches_;
    refused_events_ -= events;
    scope_.ledger.dead_lettered[reason] += events;
    scope_.on_progress();
  });
  scope_.node.resource<DeadLetters>().put(
      {scope_.topology, "", name_},
      {std::move(refusal.reason), std::move(refusal.detail), "", std::move(refusal.batch)},
      [count = std::move(count), on_safe = std::move(on_safe)] {
        count();
        on_safe();
      });
}

void SourceSlot::drop(std::string_view reason, uint64_t events) {
  in_ += events;
  scope_.ledger.in += events;
  scope_.ledger.dropped[std::string(reason)] += events;
}

Json SourceSlot::explain(const std::string& path) const {
  Json file = source_->explain(path);
  if (file.is_null()) return {};
  Json channels = Json::list();
  for (const Processor::Destination& destination : wiring_->processor->channels()) {
    channels.push(Json::object({{"name", destination.channel}, {"required", destination.paces}}));
  }
  return Json::object({{"source", name_}, {"file", std::move(file)}, {"channels", std::move(channels)}});
}

Json SourceSlot::status() const {
  Json status = Json::object({{"type", type_}, {"in", in_}});
  if (is_waiting_ && since(*blocked_since_) >= kBlocked) {
    status.set("blocked_since", epoch_millis() - since(*blocked_since_).count());
  }
  wiring_->processor->report(status);
  source_->report(status);
  return status;
}

}  // namespace rollway
