#include "node/rehearsal/process/event_runner.h"

#include "shared/processing/debug_lines.h"

namespace rollway::rehearsal {

EventRunner::EventRunner(const Version& version, std::map<std::string, RefusedTopics> refused)
    : refused_(std::move(refused)) {
  for (const auto& [name, sink] : version.sinks) {
    sinks_[sink.channel].push_back(&sink);
    loads_[name] = {};
  }
}

EventRunner::Fate EventRunner::run(const Version::Source& source, const BatchPtr& batch, const Event& event) {
  Fate fate{.is_debug = processing::is_debug_line(event)};
  const auto observe = [&fate](const interceptors::Observation& seen) {
    const bool is_lost = seen.result == "dropped" || seen.result == "dead_lettered";
    const bool has_failed = is_lost || seen.result == "failed";
    if (!has_failed && seen.result != "filtered") return;
    const std::string step = fmt::format("{} ({})", seen.step, seen.type);
    if (!has_failed) fate.filter = step + " filters out";
    if (has_failed && fate.failure.empty()) fate.failure = step + " fails on";
    if (is_lost) fate.loss = step + (seen.result == "dropped" ? " drops" : " makes dead letters of");
  };
  // A sample has none of the traffic's timing, so the steps that limit a rate let all pass.
  const processing::Processor::Outcome outcome =
      source.processor.run(Batch::part_of(batch, {event}), {.observer = observe, .uses_state = false});
  // A step may have parsed the level out of the line.
  fate.is_debug = fate.is_debug || outcome.filtered_debug > 0;
  if (outcome.filtered > 0 && fate.filter.empty()) fate.filter = "the selector filters out";
  if (outcome.unrouted > 0) fate.loss = "the selector has no route for";
  for (const processing::Processor::Route& route : outcome.routes) {
    for (const Event& result : route.batch->events) {
      const BatchPtr alone =
          route.batch->events.size() == 1 ? route.batch : Batch::part_of(route.batch, {result});
      for (const Version::Sink* sink : sinks_[source.processor.channels()[route.channel].channel])
        offer(*sink, alone, fate);
    }
  }
  if (fate.kept) {
    fate.filter.clear();
    fields_.add(fate.kept->events.front().fields);
  }
  return fate;
}

// Each member of a sink group is offered every event, since it may be the one that has to take them.
void EventRunner::offer(const Version::Sink& sink, const BatchPtr& event, Fate& fate) {
  const SinkDryRun::Preview preview = sink.dry_run->preview(*event);
  status::SinkLoad& load = loads_[sink.name];
  if (preview.topic && (load.topics.size() < kMaxTopics || load.topics.contains(*preview.topic)))
    ++load.topics[*preview.topic];
  if (preview.rejection) {
    fate.loss = fmt::format("sinks.{} ({}) makes dead letters of", sink.name, *preview.rejection);
  } else if (preview.topic && refused_[sink.name].contains(*preview.topic)) {
    fate.loss = fmt::format("sinks.{} cannot write the topics of", sink.name);
  } else {
    ++load.events;
    load.bytes += preview.bytes;
    if (!preview.is_empty) {
      fate.kept = event;
      fate.sinks.push_back(sink.name);
    } else {
      fate.filter =
          fmt::format("sinks.{} ({}) writes no content for", sink.name, topology::type_of(sink.options));
    }
  }
}

}  // namespace rollway::rehearsal
