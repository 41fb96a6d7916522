#include "node/pipeline/sink_runner.h"

#include "node/channels/dead_letters.h"
#include "node/pipeline/channel_runner.h"
#include "shared/log/log.h"

namespace rollway::pipeline {

SinkRunner::SinkRunner(Context& context, ChannelRunner& lane, const Factories& factories, std::string name,
                       const Json& options)
    : context_(context), lane_(lane), name_(std::move(name)), type_(options["type"].text()) {
  const auto make = factories.sinks.find(type_);
  if (make == factories.sinks.end()) throw Error("this node has no {} sink", type_).at("type");
  sink_ = make->second({context.node, context.topology, name_, options, *this});
  route_ = sink_->queue_key().value_or("");
}

SinkRunner::~SinkRunner() {
  is_started_ = false;
  sink_.reset();
}

void SinkRunner::start() {
  is_started_ = true;
  sink_->start();
}

void SinkRunner::send(Delivery delivery) {
  context_.taps.show("sinks", name_, *delivery.batch);
  if (loans_.empty()) progressed_ = now();
  is_recalled_ = false;
  loans_.emplace(delivery.id, Loan{delivery.batch->events.size(), incident_});
  sink_->send(std::move(delivery));
}

void SinkRunner::recall() {
  if (loans_.empty() || std::exchange(is_recalled_, true)) return;
  ++incident_;
  sink_->recall();
}

void SinkRunner::give_up_on(std::string why) {
  if (is_recalled_) return;
  const std::string before = shown_trouble();
  suspicion_ = std::move(why);
  note_trouble(before);
  note_failure();
  recall();
}

void SinkRunner::settle(uint64_t id, BatchPtr unsent, std::vector<Rejection> rejections) {
  if (!is_started_) return;
  const auto entry = loans_.extract(id);
  ROLLWAY_CHECK(entry);
  size_t delivered = entry.mapped().events - (unsent ? unsent->events.size() : 0);
  for (const Rejection& rejection : rejections) delivered -= rejection.batch->events.size();
  out_ += delivered;
  if (delivered > 0) last_ack_ = epoch_millis();
  if (!unsent) {
    progressed_ = now();
    health_.failures = 0;
    health_.penalty = 0ms;
    if (!suspicion_.empty()) {
      const std::string before = shown_trouble();
      suspicion_.clear();
      note_trouble(before);
    }
  } else if (entry.mapped().incident == incident_) {
    note_failure();
  }
  lane_.settle(id, delivered, std::move(unsent), std::move(rejections));
}

void SinkRunner::set_trouble(const std::optional<Error>& error) {
  std::string trouble = error ? error->what() : "";
  if (trouble == trouble_) return;
  const std::string before = shown_trouble();
  trouble_ = std::move(trouble);
  note_trouble(before);
  wake();
}

void SinkRunner::wake() {
  if (is_started_) lane_.wake();
}

std::vector<std::string> SinkRunner::awaited() const {
  return context_.node.resource<channels::DeadLetters>().awaited(context_.topology, lane_.name());
}

bool SinkRunner::replay_awaiting(const std::string& awaits) {
  return context_.node.resource<channels::DeadLetters>().release(context_.topology, lane_.name(), awaits);
}

void SinkRunner::note_failure() {
  ++incident_;
  lane_.selector().note_failure(health_, now());
}

void SinkRunner::note_trouble(const std::string& before) {
  const std::string& trouble = shown_trouble();
  if (trouble == before) return;
  if (trouble.empty()) {
    log::info("{}: sinks.{}: delivering again", context_.topology, name_);
  } else {
    log::warning("{}: sinks.{}: {}", context_.topology, name_, trouble);
  }
  if (before.empty()) trouble_since_ = epoch_millis();
  if (before.empty() || trouble.empty()) context_.on_change();
}

Candidate SinkRunner::candidate() const {
  return {rank, !(is_recalled_ && has_loans()) && sink_->is_ready(), has_trouble(), health_};
}

status::Sink SinkRunner::status() const {
  status::Sink status{type_, lane_.name(), static_cast<int64_t>(out_)};
  for (const auto& [id, loan] : loans_) status.in_flight += loan.events;
  if (last_ack_ != 0) status.last_ack = last_ack_;
  if (!shown_trouble().empty()) {
    status.trouble = shown_trouble();
    status.trouble_since = trouble_since_;
  }
  if (const Millis rest = -since(health_.rests_until); rest > 0ms) {
    status.rests_until = epoch_millis() + rest.count();
  }
  sink_->report(status);
  return status;
}

}  // namespace rollway::pipeline
