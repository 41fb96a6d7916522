#include "controller/commands/test/test_run.h"

#include "controller/commands/test/changes.h"
#include "controller/commands/test/expectation.h"
#include "controller/commands/test/sample.h"
#include "controller/commands/test/source.h"
#include "shared/base/address.h"
#include "shared/base/error.h"
#include "shared/base/file.h"
#include "shared/base/text.h"
#include "shared/base/units.h"
#include "shared/codec/codec.h"
#include "shared/processing/processor.h"

namespace rollway::commands {
namespace {

TestArguments with_defaults(TestArguments arguments) {
  if (arguments.host_name.empty()) arguments.host_name = host_name();
  if (arguments.id.empty()) arguments.id = arguments.host_name;
  return arguments;
}

std::unique_ptr<processing::Processor> processor_of(const TestSource& source,
                                                    const TestArguments& arguments) {
  const auto read_table = [](const std::string& path) {
    return read_file(path, interceptors::kMaxTableSize);
  };
  try {
    return std::make_unique<processing::Processor>(
        source.options,
        interceptors::HostInfo{arguments.host_name, arguments.plugin_dir, read_table, arguments.id});
  } catch (const Error& error) {
    throw error.at("sources." + source.name);
  }
}

Json describe(const interceptors::Observation& observation) {
  Json step =
      Json::object({{"step", observation.step}, {"type", observation.type}, {"result", observation.result}});
  if (!observation.reason.empty()) step.set("reason", observation.reason);
  const Json before = whole_event(observation.before);
  const Json after = whole_event(observation.after);
  for (const FieldChange& change : changes_between(before, after)) {
    if (change.after != nullptr) {
      step.at("set").set(change.path, *change.after);
    } else {
      step.at("removed").push(change.path);
    }
  }
  return step;
}

std::string as_text(const Json& step) {
  const bool is_idle = step["result"].text() == "applied" && !step.has("set") && !step.has("removed");
  std::string text = fmt::format("  {} {}: {}{}\n", step["step"].text(), step["type"].text(),
                                 is_idle ? "no change" : step["result"].text(),
                                 step.has("reason") ? ": " + printable(step["reason"].text()) : "");
  for (const JsonMember& field : step["set"].members()) {
    text += fmt::format("    + {} = {}\n", printable(field.key), field.value.dump());
  }
  for (const Json& field : step["removed"].items())
    text += fmt::format("    - {}\n", printable(field.text()));
  return text;
}

// Runs events one at a time, so that each has its own outcome, and shows or compares the results.
class TestRun {
 public:
  TestRun(const TestArguments& arguments, const TestSource& source, std::FILE* out, std::FILE* err)
      : arguments_(arguments), processor_(processor_of(source, arguments)), out_(out), err_(err) {
    if (!arguments.expect.empty()) expectation_.emplace(arguments.expect, err);
  }

  void run(const BatchPtr& batch, const Event& event) {
    Json steps = Json::list();
    const interceptors::Observer observer = [&steps](const interceptors::Observation& observation) {
      steps.push(describe(observation));
    };
    const processing::Processor::Outcome outcome = processor_->run(
        Batch::part_of(batch, {event}), arguments_.explain ? observer : interceptors::Observer());
    const char* disposition = !outcome.routes.empty()     ? "out"
                              : !outcome.refusals.empty() ? "dead_lettered"
                              : outcome.filtered > 0      ? "filtered"
                              : outcome.dropped > 0       ? "dropped"
                                                          : "unrouted";
    ++records_;
    ++dispositions_[disposition];
    const std::string result = outcome.routes.empty() ? "" : result_of(outcome);
    if (expectation_ && !result.empty()) expectation_->compare(result);
    if (arguments_.explain) {
      explain(event, steps, disposition, result);
    } else if (!expectation_ && !result.empty()) {
      fmt::print(out_, "{}\n", result);
    }
  }

  bool finish(const Json& reading) {
    std::fflush(out_);
    std::vector<std::string> dispositions;
    dispositions.reserve(dispositions_.size());
    for (const auto& [disposition, count] : dispositions_)
      dispositions.push_back(fmt::format("{} {}", count, disposition));
    fmt::print(err_, "{} record{}{}{}\n", records_, records_ == 1 ? "" : "s",
               dispositions.empty() ? "" : ": ", join(dispositions, ", "));
    if (!reading.is_null()) fmt::print(err_, "  reading: {}\n", summary_of(reading));
    if (reading.has("cr_only_files"))
      fmt::print(
          err_,
          "  warning: lines end in CR alone, so the file is one record; convert it with tr '\\r' '\\n'\n");
    status::Source status;
    processor_->report(status);
    for (const status::Step& step : status.interceptors) {
      fmt::print(err_, "  {} {}: {}\n", step.step, step.type, summary_of(to_json(step)));
    }
    return !expectation_ || expectation_->finish();
  }

 private:
  static std::string summary_of(const Json& counts) {
    std::vector<std::string> parts;
    for (const JsonMember& count : counts.members()) {
      if (count.value.is_number()) parts.push_back(count.value.text() + " " + count.key);
    }
    return join(parts, ", ") + (counts.has("error") ? " (" + printable(counts["error"].text()) + ")" : "");
  }

  std::string result_of(const processing::Processor::Outcome& outcome) const {
    Json channels;
    for (const processing::Processor::Route& route : outcome.routes)
      channels.push(processor_->channels()[route.channel].channel);
    return fmt::format(R"({{"channels":{},"event":{}}})", channels.dump(),
                       codec::event_as_json(outcome.routes[0].batch->events[0]));
  }

  void explain(const Event& event, const Json& steps, std::string_view disposition,
               const std::string& result) const {
    if (arguments_.json) {
      std::string line =
          Json::object({{"input", whole_event(event)}, {"steps", steps}, {"fate", disposition}}).dump();
      if (!result.empty()) line.replace(line.size() - 1, 1, "," + result.substr(1));
      fmt::print(out_, "{}\n", line);
      return;
    }
    fmt::print(out_, "record {}: {}\n", records_, whole_event(event).dump());
    for (const Json& step : steps.items()) fmt::print(out_, "{}", as_text(step));
    fmt::print(out_, "  => {}\n\n", result.empty() ? disposition : result);
  }

  const TestArguments& arguments_;
  std::unique_ptr<processing::Processor> processor_;
  std::optional<Expectation> expectation_;
  std::FILE* out_;
  std::FILE* err_;
  size_t records_ = 0;
  std::map<std::string, size_t> dispositions_;
};

}  // namespace

int run_test(const TestArguments& given, std::FILE* out, std::FILE* err) {
  const TestArguments arguments = with_defaults(given);
  const std::optional<TestSource> source = load_source(arguments, err);
  if (!source) return 1;
  TestRun test(arguments, *source, out, err);
  const Json reading = read_sample(arguments, source->options, [&test](const BatchPtr& batch) {
    for (const Event& event : batch->events) test.run(batch, event);
  });
  return test.finish(reading) ? 0 : 1;
}

}  // namespace rollway::commands
