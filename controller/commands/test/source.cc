#include "controller/commands/test/source.h"

#include "shared/base/error.h"
#include "shared/base/file.h"
#include "shared/base/text.h"
#include "shared/catalog/builtin.h"
#include "shared/topology/secret.h"
#include "shared/topology/topology.h"

namespace rollway::commands {
namespace {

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

// The topology with only this source, and channels and sinks that need nothing of a node.
Json reduced(const Json& written, const std::string& source) {
  Json document = Json::object({{"format", written["format"]}, {"name", "trial"}});
  document.at("sources").set(source, written["sources"][source]);
  for (const JsonMember& channel : written["channels"].members()) {
    document.at("channels").set(channel.key, Json::object({{"type", "memory"}}));
    document.at("sinks").set(channel.key, Json::object({{"type", "null"}, {"channel", channel.key}}));
  }
  return document;
}

}  // namespace

std::optional<TestSource> load_source(const TestArguments& arguments, std::FILE* err) {
  const topology::Catalog catalog = catalog::builtin_catalog();
  const std::string text = read_file(arguments.topology, topology::kMaxTopologySize);
  const topology::Validation whole = topology::validate_topology(text, catalog);
  for (const topology::Diagnostic& diagnostic : whole.diagnostics)
    fmt::print(err, "{}\n", diagnostic.describe(arguments.topology));
  if (!whole.topology) return std::nullopt;

  const std::string name = choose_source(*whole.topology, arguments.source);
  const topology::Validation part =
      topology::validate_topology(reduced(Json::parse(text), name).dump(), catalog, resolver_of(arguments));
  if (part.topology) return TestSource{name, part.topology->sources.at(name)};
  for (const topology::Diagnostic& diagnostic : part.diagnostics) {
    if (!diagnostic.is_error) continue;
    fmt::print(err, "{}: error: {}: {}\n", printable(arguments.topology), printable(diagnostic.path),
               diagnostic.message);
  }
  fmt::print(err, "Give the values that a node would have with --label KEY=VALUE and --env NAME=VALUE.\n");
  return std::nullopt;
}

}  // namespace rollway::commands
