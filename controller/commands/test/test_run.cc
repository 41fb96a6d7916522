#include "controller/commands/test/test_run.h"

#include "controller/commands/test/changes.h"
#include "controller/commands/test/expectation.h"
#include "controller/model/samples/sample_file.h"
#include "shared/base/error.h"
#include "shared/base/file.h"
#include "shared/base/text.h"
#include "shared/codec/codec.h"
#include "shared/processing/processor.h"

namespace rollway::commands {
namespace {

using processing::Processor;

// The event with its `@metadata`, and with its body as `@body`.
Json whole_event(const Event& event) {
  Json json = event.fields.to_json();
  if (event.has_body()) json.set(interceptors::kBodyName, event.body);
  return json;
}

// What --explain shows of one step.
struct Explanation {
  std::string step;
  std::string type;
  std::string result;
  std::string reason;
  topology::Entries<Json> set;
  std::vector<std::string> removed;
  topology::Entries<std::string> values;  // of the parts of its expressions
  ROLLWAY_RECORD((step, type, result), (reason, set, removed, values))
};

Explanation explanation_of(const interceptors::Observation& seen) {
  Explanation step{std::string(seen.step), std::string(seen.type), std::string(seen.result),
                   std::string(seen.reason)};
  for (const auto& [expression, value] : seen.values) step.values.emplace_back(expression, value);
  const Json before = whole_event(seen.before);
  const Json after = whole_event(seen.after);
  for (const FieldChange& change : changes_between(before, after)) {
    if (change.after != nullptr) {
      step.set.emplace_back(change.path, *change.after);
    } else {
      step.removed.push_back(change.path);
    }
  }
  return step;
}

void print_step(const Explanation& step) {
  const bool is_idle = step.result == "applied" && step.set.empty() && step.removed.empty();
  fmt::print("  {} {}: {}{}\n", step.step, step.type, is_idle ? "no change" : step.result,
             step.reason.empty() ? "" : ": " + printable(step.reason));
  for (const auto& [expression, value] : step.values)
    fmt::print("    {} is {}\n", printable(expression), printable(value));
  for (const auto& [field, value] : step.set) fmt::print("    + {} = {}\n", printable(field), value.dump());
  for (const std::string& field : step.removed) fmt::print("    - {}\n", printable(field));
}

// "3 failed, 1 limit": the numbers in a status record.
std::string summary_of(const Json& counts) {
  std::vector<std::string> parts;
  for (const JsonMember& count : counts.members()) {
    if (count.value.is_number()) parts.push_back(count.value.text() + " " + count.key);
  }
  return join(parts, ", ");
}

// Runs events one at a time, so that each has its own outcome, and shows or compares the results.
class TestRun {
 public:
  TestRun(const TestArguments& arguments, const model::SampleSource& source)
      : arguments_(arguments),
        processor_(model::make_processor(source.name, source.options, arguments.sample)) {
    if (!arguments.expect.empty()) expectation_.emplace(arguments.expect);
  }

  void run(const BatchPtr& batch, const Event& event) {
    std::vector<Explanation> steps;
    interceptors::Observer observer;
    if (arguments_.explain) observer = [&steps](const auto& seen) { steps.push_back(explanation_of(seen)); };
    const Processor::Outcome outcome = processor_.run(Batch::part_of(batch, {event}), observer);
    const char* disposition = !outcome.routes.empty()       ? "out"
                              : !outcome.rejections.empty() ? "dead_lettered"
                              : outcome.filtered > 0        ? "filtered"
                              : outcome.dropped > 0         ? "dropped"
                                                            : "unrouted";
    ++records_;
    ++counts_[disposition];
    const std::vector<std::string> results = results_of(outcome);
    if (arguments_.explain) explain(event, steps, disposition, results);
    show(results, !arguments_.explain);
  }

  // What steps report when their input ends.
  void flush() {
    const std::vector<std::string> results =
        results_of(processor_.run(std::make_unique<Batch>(), {.is_last = true}));
    if (arguments_.explain && !arguments_.json && !results.empty()) fmt::print("at the end:\n");
    show(results, true);
  }

  bool finish(const Json& reading) {
    std::fflush(stdout);
    std::vector<std::string> counts;
    counts.reserve(counts_.size());
    for (const auto& [disposition, count] : counts_)
      counts.push_back(fmt::format("{} {}", count, disposition));
    fmt::print(stderr, "{} record{}{}{}\n", records_, records_ == 1 ? "" : "s", counts.empty() ? "" : ": ",
               join(counts, ", "));
    if (!reading.is_null()) fmt::print(stderr, "  reading: {}\n", summary_of(reading));
    if (from_json<status::Reading>(reading).cr_only_files > 0)
      fmt::print(stderr,
                 "  warning: lines end in CR alone, so the file is one record; "
                 "convert it with tr '\\r' '\\n'\n");
    status::Source status;
    processor_.report(status);
    for (const status::Step& step : status.interceptors) {
      fmt::print(stderr, "  {} {}: {}{}\n", step.step, step.type, summary_of(to_json(step)),
                 step.error ? " (" + printable(*step.error) + ")" : "");
    }
    return !expectation_ || expectation_->finish();
  }

 private:
  // One for each resulting event, however many channels get it.
  std::vector<std::string> results_of(const Processor::Outcome& outcome) const {
    std::vector<std::pair<const Event*, Json>> events;
    std::map<std::pair<uint64_t, const void*>, size_t> places;
    for (const Processor::Route& route : outcome.routes) {
      for (const Event& event : route.batch->events) {
        const auto [place, is_new] =
            places.try_emplace({event.offset, event.fields.members().data()}, events.size());
        if (is_new) events.emplace_back(&event, Json());
        events[place->second].second.push(processor_.channels()[route.channel].channel);
      }
    }
    std::vector<std::string> results;
    results.reserve(events.size());
    for (const auto& [event, channels] : events)
      results.push_back(
          fmt::format(R"({{"channels":{},"event":{}}})", channels.dump(), codec::event_as_json(*event)));
    return results;
  }

  void show(const std::vector<std::string>& results, bool prints) {
    for (const std::string& result : results) {
      if (expectation_) expectation_->compare(result);
      if (prints && !expectation_) fmt::print("{}\n", result);
    }
  }

  void explain(const Event& event, const std::vector<Explanation>& steps, std::string_view disposition,
               const std::vector<std::string>& results) const {
    if (arguments_.json) {
      std::string line =
          Json::object({{"input", whole_event(event)}, {"steps", to_json(steps)}, {"fate", disposition}})
              .dump();
      if (!results.empty()) line.replace(line.size() - 1, 1, "," + results.front().substr(1));
      if (results.size() > 1)
        line.replace(line.size() - 1, 1,
                     fmt::format(R"(,"more":[{}]}})", join({results.begin() + 1, results.end()}, ",")));
      fmt::print("{}\n", line);
      return;
    }
    fmt::print("record {}: {}\n", records_, whole_event(event).dump());
    for (const Explanation& step : steps) print_step(step);
    fmt::print("  => {}\n\n", results.empty() ? disposition : join(results, "\n  => "));
  }

  const TestArguments& arguments_;
  Processor processor_;
  std::optional<Expectation> expectation_;
  size_t records_ = 0;
  std::map<std::string, size_t> counts_;
};

}  // namespace

bool run_test(const TestArguments& arguments, const model::SampleSource& source) {
  TestRun test(arguments, source);
  const Json reading = model::read_sample(model::open_sample(arguments.sample), arguments.sample,
                                          source.options, [&test](const BatchPtr& batch) {
                                            for (const Event& event : batch->events) test.run(batch, event);
                                          });
  test.flush();
  return test.finish(reading);
}

}  // namespace rollway::commands
