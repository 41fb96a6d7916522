#include "controller/commands/usage/ranking.h"

#include "controller/commands/usage/levels.h"
#include "shared/processing/debug_lines.h"

namespace rollway::commands {

Ranking rank(const UsageSample& sample, bool numbers_events) {
  Ranking ranking;
  SinkMeter meter(sample, sample.source.options);
  PatternTable patterns;
  FieldTable fields;
  int64_t number = 0;
  const SinkMeter::Observer add = [&](const SentEvent& sent) {
    const Event& event = *sent.event;
    ++number;
    ranking.events += sent.weight;
    PatternCounts counts{.events = sent.weight};
    for (const EventBytes& bytes : sent.bytes) {
      counts.bytes += sent.weight * bytes.total;
      fields.add(event, number, bytes, sent.weight);
    }
    if (std::optional<Json> condition = error_condition(event)) {
      counts.error_events = sent.weight;
      counts.error_conditions.push_back(std::move(*condition));
    } else if (processing::is_debug_line(event)) {
      counts.debug_events = sent.weight;
    }
    if (numbers_events) counts.event_numbers.push_back(number);
    const Message message = message_of(event);
    patterns.add(message.field, first_line(message.text), counts);
  };
  sample.replay([&](const BatchPtr& batch) {
    ranking.records += std::ssize(batch->events);
    meter.run(batch, add);
  });
  ranking.bytes = meter.bytes();
  ranking.sinks = meter.sinks();
  ranking.patterns = patterns.finish();
  ranking.ungrouped = patterns.ungrouped();
  ranking.fields = fields.ranked();
  ranking.has_more_fields = fields.has_overflowed();
  ranking.has_timed_steps = meter.has_timed_steps();
  return ranking;
}

}  // namespace rollway::commands
