#include "controller/commands/usage/savings.h"

#include <cmath>
#include <deque>

#include "controller/commands/usage/levels.h"

namespace rollway::commands {
namespace {

// The sample, through one version of the steps.
struct Trial {
  Trial(const UsageSample& sample, const Json& options, const Suggestion* suggestion)
      : meter(sample, options), suggestion(suggestion) {}

  SinkMeter meter;
  const Suggestion* suggestion;  // null for the steps as they are
  double events = 0;
  int64_t errors = 0;
};

Json with_step(const model::SampleSource& source, const Suggestion& suggestion) {
  Json document = source.document;
  Json& steps = document.at("sources").at(source.name).at("interceptors");
  if (suggestion.replaces) {
    steps.items()[*suggestion.replaces] = suggestion.step;
  } else {
    steps.push(suggestion.step);
  }
  return document;
}

// What the step does besides what it is meant to, if anything.
std::optional<std::string_view> side_effect(const Trial& before, const Trial& after) {
  // A regex may also match some rare variants of its pattern.
  constexpr double kMaxExcess = 1.05;
  if (after.meter.step_failures() > before.meter.step_failures()) return "a step would fail on more events";
  if (const double meant = after.suggestion->pattern_events; meant > 0) {
    if (after.errors < before.errors) return "it would also leave out errors";
    if (before.events - after.events > meant * kMaxExcess) return "it would also match other patterns";
  } else if (!std::ranges::equal(before.meter.sinks(), after.meter.sinks(), {}, &SinkTotals::events,
                                 &SinkTotals::events)) {
    return "events would go to other channels";
  }
  return std::nullopt;
}

void run(const BatchPtr& batch, std::deque<Trial>& trials) {
  // The first trial finds the errors. Only a step that leaves out events can lose one, and it changes none.
  const uint64_t first = batch->events.front().offset;
  std::vector<bool> has_error(batch->events.size());
  for (Trial& trial : trials) {
    trial.meter.run(batch, [&](const SentEvent& sent) {
      trial.events += sent.weight;
      const size_t record = sent.event->offset - first;
      const bool may_be_error =
          trial.suggestion == nullptr || (record < has_error.size() && has_error[record]);
      if (!may_be_error || !error_condition(*sent.event)) return;
      ++trial.errors;
      if (record < has_error.size()) has_error[record] = true;
    });
  }
}

}  // namespace

Savings measure_savings(const UsageSample& sample, const std::vector<Suggestion>& suggestions) {
  Savings savings;
  const auto withhold = [&savings](const Suggestion& suggestion, std::string_view reason) {
    savings.notes.push_back(fmt::format("No step for {}: {}.", suggestion.subject, reason));
  };
  const model::SampleSource& source = sample.source;
  std::deque<Trial> trials;
  trials.emplace_back(sample, source.options, nullptr);
  for (const Suggestion& suggestion : suggestions) {
    const topology::Validation changed =
        model::resolve_source(with_step(source, suggestion), source.name, sample.arguments);
    if (changed.topology) {
      trials.emplace_back(sample, changed.topology->sources.at(source.name), &suggestion);
    } else {
      withhold(suggestion, "it cannot be written as a valid step");
    }
  }
  if (trials.size() > 1) sample.replay([&trials](const BatchPtr& batch) { run(batch, trials); });

  const Trial& before = trials.front();
  for (const Trial& after : trials) {
    if (after.suggestion == nullptr) continue;
    const double bytes = before.meter.bytes() - after.meter.bytes();
    if (const std::optional<std::string_view> reason = side_effect(before, after)) {
      withhold(*after.suggestion, *reason);
    } else if (std::round(bytes) <= 0) {
      withhold(*after.suggestion, "it would save nothing");
    } else {
      savings.steps.push_back({*after.suggestion, bytes,
                               before.meter.compressed_bytes() - after.meter.compressed_bytes(),
                               before.events - after.events});
    }
  }
  std::ranges::stable_sort(savings.steps, std::greater(), &Saving::bytes);
  return savings;
}

}  // namespace rollway::commands
