#include "controller/commands/commands.h"

#include "controller/commands/test/test_run.h"
#include "shared/base/address.h"
#include "shared/base/file.h"
#include "shared/base/text.h"
#include "shared/catalog/builtin.h"
#include "shared/topology/secret.h"
#include "shared/topology/topology.h"

namespace rollway::commands {
namespace {

using topology::Catalog, topology::Diagnostic, topology::validate_topology, topology::Validation;

std::string choose_source(const topology::Topology& topology, const std::string& wanted) {
  std::vector<std::string> names;
  for (const auto& [name, options] : topology.sources) names.push_back(name);
  if (names.empty()) throw Error("the topology {} has no sources", quote(topology.name));
  if (wanted.empty() && names.size() == 1) return names[0];
  if (wanted.empty()) throw Error("name a source with --source: one of {}", join(names, ", "));
  if (!topology.sources.contains(wanted))
    throw Error("there is no source {}; {}", quote(wanted), suggest(wanted, names));
  return wanted;
}

topology::Resolver resolver_of(const TestArguments& arguments) {
  return [&arguments](std::string_view scheme, const std::string& name) -> std::optional<std::string> {
    if (scheme == "node") return arguments.id;
    if (scheme == "file") {
      if (!file_exists(name)) return std::nullopt;
      return topology::secret_in(read_file(name, topology::kMaxSecretSize), name);
    }
    const auto& values = scheme == "label" ? arguments.labels : arguments.env;
    const auto found = values.find(name);
    return found != values.end() ? std::optional(found->second) : std::nullopt;
  };
}

// The topology with only this source, and with placeholder channels and sinks that have no references.
Json with_only(const Json& written, const std::string& source) {
  Json document = Json::object({{"format", written["format"]}, {"name", "test"}});
  document.at("sources").set(source, written["sources"][source]);
  for (const JsonMember& channel : written["channels"].members()) {
    document.at("channels").set(channel.key, Json::object({{"type", "memory"}}));
    document.at("sinks").set(channel.key, Json::object({{"type", "null"}, {"channel", channel.key}}));
  }
  return document;
}

// The source under test, normalised and with its references resolved. The rest of the topology must be
// valid, but its references need no values. Prints diagnostics, and gives nullopt if any is an error.
std::optional<TestSource> load_source(const TestArguments& arguments) {
  const Catalog catalog = catalog::builtin_catalog();
  const std::string text = read_file(arguments.topology, topology::kMaxTopologySize);
  const Validation whole = validate_topology(text, catalog);
  for (const Diagnostic& diagnostic : whole.diagnostics)
    fmt::print(stderr, "{}\n", diagnostic.describe(arguments.topology));
  if (!whole.topology) return std::nullopt;

  const std::string name = choose_source(*whole.topology, arguments.source);
  const Validation part =
      validate_topology(with_only(Json::parse(text), name).dump(), catalog, resolver_of(arguments));
  if (part.topology) return TestSource{name, part.topology->sources.at(name)};
  for (const Diagnostic& diagnostic : part.diagnostics) {
    if (!diagnostic.is_error) continue;
    fmt::print(stderr, "{}: error: {}: {}\n", printable(arguments.topology), printable(diagnostic.path),
               diagnostic.message);
  }
  fmt::print(stderr, "Give the values that a node would have with --label KEY=VALUE and --env NAME=VALUE.\n");
  return std::nullopt;
}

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
  const std::string host = call.text("host").empty() ? host_name() : call.text("host");
  const TestArguments arguments{
      .topology = call.operands[0],
      .source = call.text("source"),
      .input = call.text("input"),
      .expect = call.text("expect"),
      .explain = call.has("explain"),
      .json = call.wants_json(),
      .documents = call.has("documents"),
      .labels = pairs_of(call, "label"),
      .env = pairs_of(call, "env"),
      .id = call.text("id").empty() ? host : call.text("id"),
      .host_name = host,
      .path = call.text("path"),
      .time = call.text("time"),
      .plugin_dir = call.text("plugin-dir"),
  };
  const std::optional<TestSource> source = load_source(arguments);
  return source && run_test(arguments, *source) ? 0 : 1;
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
