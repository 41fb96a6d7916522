#include "controller/commands/commands.h"
#include "controller/commands/usage/file_sample.h"
#include "controller/commands/usage/report.h"
#include "controller/commands/usage/tap_sample.h"
#include "controller/model/nodes/admin_client.h"
#include "shared/base/file.h"
#include "shared/base/text.h"

namespace rollway::commands {
namespace {

constexpr int64_t kDefaultTop = 10;

// Nullopt if the topology is invalid, which has then been printed.
std::optional<UsageSample> take_sample(Call& call) {
  const std::string& operand = call.operands[0];
  if (!call.has("input")) {
    if (operand.ends_with(".json") || operand.find('/') != std::string::npos)
      throw UsageError("to measure the topology {}, give a sample of its logs with --input SAMPLE",
                       quote(operand));
    for (const char* flag : {"source", "documents", "path", "time"}) {
      if (call.has(flag))
        throw UsageError("--{} goes with --input; on a node, name a point such as sources.app", flag);
    }
    return sample_tap(call);
  }
  if (call.texts("input").size() > 1 || call.operands.size() > 1)
    throw UsageError("usage takes one topology and one --input; join samples with cat, and give --input -");
  for (const char* flag : {"for", "rate", "count", "token-file", "topology"}) {
    if (call.has(flag))
      throw UsageError("--{} is for sampling a node; leave it out, or leave out --input", flag);
  }
  const model::SampleArguments arguments = model::SampleArguments::of(call);
  std::optional<model::SampleSource> source =
      model::load_source(operand, read_file(operand, topology::kMaxTopologySize), arguments);
  return source ? std::optional(sample_file(arguments, std::move(*source))) : std::nullopt;
}

int run_usage(Call& call) {
  const auto top = static_cast<size_t>(call.number("top", kDefaultTop, 1));
  if (call.has("event-numbers") && !call.wants_json()) throw UsageError("--event-numbers goes with --json");
  const std::optional<UsageSample> sample = take_sample(call);
  if (!sample) return console::kRefused;
  const Ranking ranking = rank(*sample, call.has("event-numbers"));
  const Json& steps = sample->source.document["sources"][sample->source.name]["interceptors"];
  const Savings savings = measure_savings(*sample, suggest_steps(ranking, steps, sample->sink_fields, top));
  const Json report = usage_report(*sample, ranking, savings, top);
  console::print(call.wants_json() ? escape_for_terminal(report.dump()) + "\n" : format_report(report));
  return console::kDone;
}

}  // namespace

Command usage_command() {
  std::vector<console::Flag> flags = model::SampleArguments::flags();
  flags.insert(
      flags.end(),
      {{"top", "N", "How many patterns and fields to list (10)."},
       {"event-numbers", "", "With --json: list the events of each pattern, counted from 1."},
       {"for", "TIME", "On a node: how long to sample (10s)."},
       {"rate", "N", "On a node: the most events to sample a second (500)."},
       {"count", "N", "On a node: stop once this many events are sampled."},
       {"topology", "FILE", "On a node: the topology that it runs, for a source's steps (the fleet's)."},
       model::TapAccess::flag()});
  return {
      "usage",
      "FILE|NODE [POINT]",
      "Rank message patterns and fields by the bytes that sinks send, and suggest steps that save them.",
      flags,
      {"usage web.json --input app.log", "usage web.json --source app --input app.log.1.gz --top 20 --json",
       "usage web-1 channels.main --for 1m",
       "usage localhost:9400 sources.app --topology web.json --token-file tap.token"},
      run_usage};
}

}  // namespace rollway::commands
