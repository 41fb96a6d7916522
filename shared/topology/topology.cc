#include "shared/topology/topology.h"

#include "shared/base/text.h"
#include "shared/json/parse.h"
#include "shared/topology/normaliser.h"
#include "shared/topology/wiring.h"

namespace rollway::topology {
namespace {

constexpr int64_t kFormat = 1;

auto section(ComponentKind kind) { return Type::map(Type::component(kind)); }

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

Components components_of(const Json& section) {
  Components components;
  for (const JsonMember& member : section.members()) components.emplace(member.key, member.value);
  return components;
}

Topology assemble(const Json& document, const Catalog& catalog, const std::vector<Mention>& mentions) {
  Topology topology{document["name"].text(), components_of(document["sources"]),
                    components_of(document["channels"]), components_of(document["sinks"]),
                    components_of(document["sink_groups"])};
  for (auto& [name, source] : topology.sources) {
    if (!source.has("channels")) continue;
    const Json selector = Json::object({{"type", "replicating"}, {"channels", source["channels"]}});
    source.set("selector", parse_component(selector.dump(), ComponentKind::kSelector, catalog));
    source.erase("channels");
  }
  for (const Mention& mention : mentions) {
    if (mention.form == Type::Form::kWatchedFile) topology.watched_files.emplace(mention.path, mention.text);
    if (mention.form == Type::Form::kPath) topology.paths.emplace(mention.path, mention.text);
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

std::vector<Option> topology_options() {
  using enum ComponentKind;
  return {
      {"$schema", Type::text(), "For editors: the path of `topology.schema.json`. Rollway ignores it."},
      {"format", Type::integer(kFormat, kFormat), kFormat, "The version of this file's format."},
      required("name", Type::text(), "The topology's name in the fleet."),
      {"sources", section(kSource), Json::object(), "Where events come from, by name."},
      required("channels", section(kChannel), "The queues between sources and sinks, by name."),
      required("sinks", section(kSink), "Where events go, by name."),
      {"sink_groups", section(kSinkGroup), Json::object(), "How several sinks share a channel, by name."},
  };
}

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

  Normaliser normaliser(catalog, resolver);
  const Json document = normaliser.value(written, Type::object("topology", topology_options), "");
  check_names(written, document, normaliser);
  check_wiring(document, catalog, normaliser);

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
  Normaliser normaliser(catalog, none);
  Json options = normaliser.value(Json::parse(text), Type::component(kind), "");
  if (normaliser.error_count() > 0) throw summarise(normaliser.take_diagnostics());
  return options;
}

}  // namespace rollway::topology
