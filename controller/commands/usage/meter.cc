#include "controller/commands/usage/meter.h"

#include <map>
#include <tuple>

namespace rollway::commands {
namespace {

// Compression takes longer than all else, so a large sample has only some of its batches compressed.
bool is_compressed(size_t batch_number) {
  constexpr size_t kPeriod = 16;
  return batch_number < kPeriod || batch_number % kPeriod == 0;
}

}  // namespace

SinkMeter::SinkMeter(const UsageSample& sample, const Json& options)
    : sample_(sample), processor_(model::make_processor(sample.source.name, options, sample.arguments)) {
  for (const processing::Processor::Destination& destination : processor_.channels()) {
    const auto sink = std::ranges::find(sample.sinks, destination.channel, &catalog::SinkFormat::channel);
    if (sink == sample.sinks.end())
      throw Error("no sink reads channels.{}; give the topology that the node runs", destination.channel);
    sinks_.push_back({*sink});
  }
}

void SinkMeter::run(const BatchPtr& batch, const Observer& observer) {
  const processing::Processor::Outcome outcome = processor_.run(
      Batch::part_of(batch, batch->events), processing::Processor::RunSettings{.uses_state = false});
  const bool tries_compression = is_compressed(batches_++);
  // By what tells an event from all others, also from those that a step made of the same record.
  std::map<std::tuple<uint64_t, const void*, const void*, size_t>, SentEvent> sent;
  for (const processing::Processor::Route& route : outcome.routes) {
    SinkTotals& totals = sinks_[route.channel];
    const bool compresses = tries_compression && totals.sink.compression != "none";
    EncodedBatch encoded = encode_for_sink(totals.sink, *route.batch, compresses);
    const std::vector<Event>& events = route.batch->events;
    for (size_t i = 0, repeat = 0; i < events.size(); ++i) {
      const Event& event = events[i];
      const double weight = sample_.weight_of(event);
      totals.events += weight;
      totals.bytes += weight * encoded.events[i].total;
      const bool is_repeat = i > 0 && event.offset == events[i - 1].offset &&
                             event.fields.same_as(events[i - 1].fields) &&
                             event.body.data() == events[i - 1].body.data();
      repeat = is_repeat ? repeat + 1 : 0;
      sent.try_emplace({event.offset, event.fields.members().data(), event.body.data(), repeat},
                       SentEvent{&event, weight})
          .first->second.bytes.push_back(encoded.events[i]);
    }
    if (!compresses || encoded.bytes.empty()) continue;
    totals.bytes_tried += static_cast<double>(encoded.bytes.size());
    totals.bytes_compressed +=
        static_cast<double>(compressed_size(totals.sink.compression, std::move(encoded.bytes)));
  }
  for (const auto& [identity, event] : sent) observer(event);
}

double SinkMeter::bytes() const {
  double sum = 0;
  for (const SinkTotals& totals : sinks_) sum += totals.bytes;
  return sum;
}

double SinkMeter::compressed_bytes() const {
  double sum = 0;
  for (const SinkTotals& totals : sinks_) sum += totals.compressed_bytes();
  return sum;
}

int64_t SinkMeter::step_failures() const {
  status::Source status;
  processor_.report(status);
  int64_t sum = 0;
  for (const status::Step& step : status.interceptors) sum += step.failed + step.unmatched;
  return sum;
}

}  // namespace rollway::commands
