#include "shared/topology/topology.h"

#include "shared/base/text.h"
#include "shared/json/parse.h"
#include "shared/topology/normaliser.h"
#include "shared/topology/wiring.h"

namespace rollway::topology {
namespace {

using enum ComponentKind;

constexpr int64_t kFormat = 1;

auto section(ComponentKind kind) { return Type::map(Type::component(kind)); }

struct TopologyOptions : Options {
  std::optional<std::string> schema =
      option("$schema", Type::text(), "For editors: the path of `topology.schema.json`. Rollway ignores it.");
  int64_t format =
      option("format", Type::integer(kFormat, kFormat), kFormat, "The version of this file's format.");
  std::string name = required("name", Type::text(), "The topology's name in the fleet.");
  Entries<Json> sources =
      option("sources", section(kSource), Json::object(), "Where events come from, by name.");
  Entries<Json> channels =
      required("channels", section(kChannel), "The queues between sources and sinks, by name.");
  Entries<Json> sinks = required("sinks", section(kSink), "Where events go, by name.");
  Entries<Json> groups = option("sink_groups", section(kSinkGroup), Json::object(),
                                "How several sinks share a channel, by name.");
};

Validation invalid(Location location, std::string path, std::string message) {
  return {std::nullopt, {{true, location, std::move(path), std::move(message)}}};
}

void check_names(const Json& written, const Json& document, Normaliser& normaliser) {
  const auto check = [&normaliser](const std::string& name, Location location, std::string path) {
    if (is_name(name)) return;
    normaliser.error(location, std::move(path),
                     fmt::format("{} cannot be a name; {}", quote(name), kNameRule));
  };
  if (written["name"].is_text()) check(written["name"].text(), written["name"].location, "name");
  for (const JsonMember& section : document.members()) {
    for (const JsonMember& component : section.value.members())
      check(component.key, component.key_location, section.key);
  }
}

Topology assemble(const Json& document, const Catalog& catalog, const std::vector<Mention>& mentions) {
  const auto by_name = [](const Entries<Json>& entries) {
    return Components(entries.begin(), entries.end());
  };
  const auto all = read_options<TopologyOptions>(document);
  Topology topology{all.name, by_name(all.sources), by_name(all.channels), by_name(all.sinks),
                    by_name(all.groups)};
  for (auto& [name, source] : topology.sources) {
    const auto channels = read_options<SourceWiring>(source).channels;
    if (!channels) continue;
    const Json selector = Json::object({{"type", "replicating"}, {"channels", *channels}});
    source.set("selector", parse_component(selector.dump(), kSelector, catalog));
    source.erase("channels");
  }
  for (const Mention& mention : mentions) {
    // A large file is in both maps: it is watched, but like any path it is opened only by its component.
    const bool is_large = mention.form == Type::Form::kLargeFile;
    if (is_large || mention.form == Type::Form::kWatchedFile)
      topology.watched_files.emplace(mention.path, mention.text);
    if (is_large || mention.form == Type::Form::kPath) topology.paths.emplace(mention.path, mention.text);
  }
  return topology;
}

Error summarise(const std::vector<Diagnostic>& diagnostics) {
  constexpr size_t kMaxShown = 3;
  std::vector<std::string> lines;
  size_t errors = 0;
  for (const Diagnostic& diagnostic : diagnostics) {
    if (!diagnostic.is_error || ++errors > kMaxShown) continue;
    const std::string place =
        fmt::format("line {}, column {}", diagnostic.location.line, diagnostic.location.column);
    lines.push_back(
        fmt::format("{}: {}", diagnostic.path.empty() ? place : diagnostic.path, diagnostic.message));
  }
  if (errors > kMaxShown) lines.push_back(fmt::format("and {} more", errors - kMaxShown));
  return Error(printable(join(lines, " | ")));
}

}  // namespace

std::vector<Option> topology_options() { return list_options<TopologyOptions>(); }

std::string Diagnostic::describe(std::string_view file) const {
  return printable(fmt::format("{}:{}:{}: {}: {}{}{}", file, location.line, location.column,
                               is_error ? "error" : "warning", path, path.empty() ? "" : ": ", message));
}

Validation validate_topology(std::string_view text, const Catalog& catalog, const Resolver& resolver) {
  if (text.size() > kMaxTopologySize) {
    return invalid({1, 1}, "",
                   fmt::format("larger than the limit of {}; split it into several topologies",
                               format_size(kMaxTopologySize)));
  }
  Json written;
  try {
    written = Json::parse(text);
  } catch (const JsonError& error) {
    return invalid(error.location, "", error.reason);
  }
  if (written["format"].integer() > kFormat) {
    return invalid(written["format"].location, "format",
                   fmt::format("this release reads format {} only; upgrade Rollway", kFormat));
  }

  Normaliser normaliser(catalog, resolver, text);
  const Json document = normaliser.value(written, Type::object<TopologyOptions>("topology"), "");
  check_names(written, document, normaliser);
  if (!normaliser.is_full()) {
    check_wiring(document, normaliser);
    check_fields(document, catalog, normaliser);
  }

  Validation validation;
  if (normaliser.error_count() == 0) validation.topology = assemble(document, catalog, normaliser.mentions());
  validation.diagnostics = normaliser.take_diagnostics();
  return validation;
}

Topology parse_topology(std::string_view text, const Catalog& catalog, const Resolver& resolver) {
  Validation validation = validate_topology(text, catalog, resolver);
  if (!validation.topology) throw summarise(validation.diagnostics);
  return std::move(*validation.topology);
}

Json parse_component(std::string_view text, ComponentKind kind, const Catalog& catalog) {
  const Resolver none;
  Normaliser normaliser(catalog, none, text);
  Json options = normaliser.value(Json::parse(text), Type::component(kind), "");
  if (normaliser.error_count() > 0) throw summarise(normaliser.take_diagnostics());
  return options;
}

}  // namespace rollway::topology
