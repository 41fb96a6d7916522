#include "controller/commands/test/test.h"

#include "controller/commands/test/test_run.h"
#include "shared/base/text.h"

namespace rollway::commands {
namespace {

std::map<std::string, std::string> pairs_of(const console::Call& call, const std::string& flag) {
  std::map<std::string, std::string> pairs;
  for (const std::string& pair : call.texts(flag)) {
    const size_t equals = pair.find('=');
    if (equals == 0 || equals == std::string::npos)
      throw UsageError("--{} takes KEY=VALUE, not {}", flag, quote(pair));
    pairs[pair.substr(0, equals)] = pair.substr(equals + 1);
  }
  return pairs;
}

int run(console::Call& call) {
  if (call.texts("input").size() != 1)
    throw UsageError("test takes one --input SAMPLE, or --input - for standard input");
  return run_test({
      .topology = call.operands[0],
      .source = call.text("source"),
      .input = call.text("input"),
      .expect = call.text("expect"),
      .explain = call.has("explain"),
      .json = call.wants_json(),
      .documents = call.has("documents"),
      .labels = pairs_of(call, "label"),
      .env = pairs_of(call, "env"),
      .id = call.text("id"),
      .host_name = call.text("host"),
      .path = call.text("path"),
      .time = call.text("time"),
      .plugin_dir = call.text("plugin-dir"),
  });
}

}  // namespace

console::Command test_command() {
  return {"test",
          "FILE",
          "Run a sample through a source's deserializer, interceptors and selector, offline.",
          {
              {"source", "NAME", "The source, if there are several."},
              {"input", "SAMPLE", "The file to read, or - for standard input."},
              {"explain", "", "Show what each step did to each event."},
              {"expect", "FILE",
               "Compare with these lines, and exit 1 if they differ. \"<any>\" stands for any value."},
              {"documents", "", "Each line is a whole event, as the json codec writes one."},
              {"label", "KEY=VALUE", "A node's label. May be repeated."},
              {"env", "NAME=VALUE", "A node's environment variable. May be repeated."},
              {"id", "ID", "The node's id (its host name)."},
              {"host", "NAME", "The node's host name (this machine's)."},
              {"path", "PATH", "The path that the sample has on the node (as given)."},
              {"time", "TIME", "The time of receipt, such as 2024-05-06T07:08:09Z (now)."},
              {"plugin-dir", "DIR", "Where plugins are."},
          },
          {"test web.json --source app --input app.log --explain",
           "test web.json --source app --input app.log --label dc=east --expect app.jsonl"},
          run};
}

}  // namespace rollway::commands
