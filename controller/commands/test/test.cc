#include "controller/commands/commands.h"

#include "controller/commands/test/test_run.h"
#include "shared/base/file.h"

namespace rollway::commands {
namespace {

int run(console::Call& call) {
  if (call.texts("input").size() != 1)
    throw UsageError("test takes one --input SAMPLE, or --input - for standard input");
  const TestArguments arguments{.sample = model::SampleArguments::of(call),
                                .expect = call.text("expect"),
                                .explain = call.has("explain"),
                                .json = call.wants_json()};
  const std::string& path = call.operands[0];
  const std::optional<model::SampleSource> source =
      model::load_source(path, read_file(path, topology::kMaxTopologySize), arguments.sample);
  return source && run_test(arguments, *source) ? 0 : 1;
}

}  // namespace

console::Command test_command() {
  std::vector<console::Flag> flags = model::SampleArguments::flags();
  flags.push_back({"explain", "", "Show what each step did to each event."});
  flags.push_back({"expect", "FILE",
                   "Compare with these lines, and exit 1 if they differ. \"<any>\" stands for any value."});
  return {"test",
          "FILE",
          "Run a sample through a source's deserializer, interceptors and selector, offline.",
          flags,
          {"test web.json --source app --input app.log --explain",
           "test web.json --source app --input app.log --label dc=east --expect app.jsonl"},
          run};
}

}  // namespace rollway::commands
