#include "node/pipeline/sink_runner.h"

#include "node/pipeline/channel_runner.h"
#include "shared/log/log.h"

namespace rollway::pipeline {

SinkRunner::SinkRunner(Context& context, ChannelRunner& channel, const Factories& factories, std::string name,
                       const Json& options)
    : context_(context),
      channel_(channel),
      name_(std::move(name)),
      status_{topology::type_of(options), channel.name()} {
  const auto make = factories.sinks.find(status_.type);
  if (make == factories.sinks.end()) throw Error("this node has no {} sink", status_.type).at("type");
  sink_ = make->second({context.node, context.topology, name_, options, *this});
  queue_key_ = sink_->queue_key();
  destination_key_ = sink_->destination_key();
}

// The sink may call its port as it is destroyed, which must no longer reach the channel.
SinkRunner::~SinkRunner() {
  is_started_ = false;
  sink_.reset();
}

void SinkRunner::start() {
  is_started_ = true;
  sink_->start();
}

void SinkRunner::send(Delivery delivery) {
  context_.taps.publish("sinks", name_, *delivery.batch);
  const Instant at = now();
  if (in_flight_.empty()) progressed_at_ = at;
  is_recalled_ = false;
  const WindowController::Sent sent = window_.note_sent(at, has_in_flight());
  in_flight_.emplace(delivery.id, InFlight{delivery.batch->events.size(), attempt_, sent});
  sink_->send(std::move(delivery));
}

void SinkRunner::recall() {
  if (in_flight_.empty() || std::exchange(is_recalled_, true)) return;
  ++attempt_;
  sink_->recall();
}

void SinkRunner::fail(std::optional<std::string> trouble) {
  if (is_recalled_) return;
  group_trouble_ = std::move(trouble);
  publish_trouble();
  note_failure();
  recall();
}

void SinkRunner::retire() {
  retired_at_ = now();
  sink_->retire();
}

void SinkRunner::note_window_full() {
  if (has_in_flight()) window_.note_full(in_flight_.rbegin()->second.sent, now());
}

void SinkRunner::settle(uint64_t id, BatchPtr unsent, std::vector<Rejection> rejections) {
  if (!is_started_) return;
  const auto entry = in_flight_.extract(id);
  ROLLWAY_CHECK(entry);
  size_t delivered = entry.mapped().events - (unsent ? unsent->events.size() : 0);
  for (const Rejection& rejection : rejections) delivered -= rejection.batch->events.size();
  status_.out += delivered;
  if (delivered > 0) status_.last_ack = epoch_millis();
  if (!unsent) {
    progressed_at_ = now();
    if (delivered > 0) window_.note_acknowledged(entry.mapped().sent, progressed_at_);
    health_.failures = 0;
    health_.penalty.reset();
    group_trouble_.reset();
    publish_trouble();
  } else if (entry.mapped().attempt == attempt_) {
    note_failure();
  }
  channel_.complete(id, delivered, std::move(unsent), std::move(rejections));
}

void SinkRunner::set_trouble(const std::optional<Error>& error) {
  const auto trouble = error ? std::optional<std::string>(error->what()) : std::nullopt;
  if (std::exchange(sink_trouble_, trouble) == trouble) return;
  window_ = {};
  publish_trouble();
  wake();
}

void SinkRunner::wake() {
  if (is_started_) channel_.wake();
}

std::vector<std::string> SinkRunner::awaited() const {
  return context_.dead_letters.awaited(context_.topology, channel_.name());
}

bool SinkRunner::replay_awaiting(const std::string& awaits) {
  return context_.dead_letters.replay_awaiting(context_.topology, channel_.name(), awaits);
}

void SinkRunner::count_discarded(uint64_t id, const std::string& reason, size_t events) {
  in_flight_.at(id).events -= events;
  context_.counters.dropped[reason] += events;
}

// They have counted as `out`, so they count as `in` again.
void SinkRunner::reject_staged(const Rejection& rejection, const Callback& on_safe) {
  context_.counters.in += rejection.batch->events.size();
  context_.counters.dead_lettered[rejection.cause.reason] += rejection.batch->events.size();
  context_.dead_letters.put({context_.topology, channel_.name(), ""}, rejection, on_safe);
}

void SinkRunner::note_failure() {
  ++attempt_;
  window_ = {};
  channel_.selector().note_failure(health_, now());
}

// Logs a change of trouble, and puts it into the status. The sink's own trouble takes precedence.
void SinkRunner::publish_trouble() {
  const std::optional<std::string>& trouble = sink_trouble_ ? sink_trouble_ : group_trouble_;
  if (trouble == status_.trouble) return;
  if (trouble) {
    log::warning("{}: sinks.{}: {}", context_.topology, name_, *trouble);
  } else {
    log::info("{}: sinks.{}: delivering again", context_.topology, name_);
  }
  const bool had_trouble = std::exchange(status_.trouble, trouble).has_value();
  if (had_trouble && trouble) return;
  status_.trouble_since = trouble ? std::optional(epoch_millis()) : std::nullopt;
  context_.on_change();
}

status::Sink SinkRunner::status() const {
  status::Sink status = status_;
  for (const auto& [id, batch] : in_flight_) status.in_flight += batch.events;
  if (const Millis left = -since(health_.penalty_until); left > 0ms)
    status.rests_until = epoch_millis() + left.count();
  sink_->report(status);
  return status;
}

}  // namespace rollway::pipeline
