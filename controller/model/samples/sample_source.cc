#include "controller/model/samples/sample_source.h"

#include <fcntl.h>

#include "controller/model/versions/document.h"
#include "shared/base/address.h"
#include "shared/base/file.h"
#include "shared/base/text.h"
#include "shared/topology/secret.h"

namespace rollway::model {
namespace {

using topology::Diagnostic, topology::validate_topology, topology::Validation;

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

topology::Resolver resolver_of(const SampleArguments& arguments) {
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

}  // namespace

std::vector<console::Flag> SampleArguments::flags() {
  return {
      {"source", "NAME", "The source, if there are several."},
      {"input", "SAMPLE", "The file to read, or - for standard input."},
      {"documents", "", "Each line is a whole event, as the json codec writes one."},
      {"label", "KEY=VALUE", "A node's label. May be repeated."},
      {"env", "NAME=VALUE", "A node's environment variable. May be repeated."},
      {"id", "ID", "The node's id (its host name)."},
      {"host", "NAME", "The node's host name (this machine's)."},
      {"path", "PATH", "The path that the sample has on the node (as given)."},
      {"time", "TIME", "The time of receipt, such as 2024-05-06T07:08:09Z (now)."},
      {"plugin-dir", "DIR", "Where plugins are."},
  };
}

SampleArguments SampleArguments::of(const console::Call& call) {
  const std::string host = call.text("host").empty() ? rollway::host_name() : call.text("host");
  return {
      .source = call.text("source"),
      .input = call.text("input"),
      .documents = call.has("documents"),
      .labels = pairs_of(call, "label"),
      .env = pairs_of(call, "env"),
      .id = call.text("id").empty() ? host : call.text("id"),
      .host_name = host,
      .path = call.text("path"),
      .time = call.text("time"),
      .plugin_dir = call.text("plugin-dir"),
  };
}

std::optional<SampleSource> load_source(const std::string& origin, const std::string& text,
                                        const SampleArguments& arguments) {
  const Validation whole = validate_topology(text, catalog());
  for (const Diagnostic& diagnostic : whole.diagnostics)
    fmt::print(stderr, "{}\n", diagnostic.describe(origin));
  if (!whole.topology) return std::nullopt;

  const std::string name = choose_source(*whole.topology, arguments.source);
  const Json document = Json::parse(text);
  const Validation part = resolve_source(document, name, arguments);
  if (part.topology) return SampleSource{name, part.topology->sources.at(name), document, *whole.topology};
  for (const Diagnostic& diagnostic : part.diagnostics) {
    if (!diagnostic.is_error) continue;
    fmt::print(stderr, "{}: error: {}: {}\n", printable(origin), printable(diagnostic.path),
               diagnostic.message);
  }
  fmt::print(stderr, "Give the values that a node would have with --label KEY=VALUE and --env NAME=VALUE.\n");
  return std::nullopt;
}

Validation resolve_source(const Json& document, const std::string& name, const SampleArguments& arguments) {
  return validate_topology(with_only(document, name).dump(), catalog(), resolver_of(arguments));
}

processing::Processor make_processor(const std::string& name, const Json& options,
                                     const SampleArguments& arguments) {
  const auto read = [](const std::string& path) { return read_file(path, interceptors::kMaxTableSize); };
  const auto open = [](const std::string& path) { return open_file(path, O_RDONLY); };
  return in_option("sources." + name, [&] {
    return processing::Processor(options,
                                 {arguments.host_name, arguments.plugin_dir, read, arguments.id, open});
  });
}

}  // namespace rollway::model
