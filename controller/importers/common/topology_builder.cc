#include "controller/importers/common/topology_builder.h"

#include <algorithm>
#include <set>

#include "controller/importers/common/topology_printer.h"
#include "shared/base/text.h"
#include "shared/catalog/builtin.h"
#include "shared/topology/topology.h"

namespace rollway::importers {
namespace {

using enum topology::ComponentKind;

const topology::Catalog& catalog() {
  static const topology::Catalog kCatalog = catalog::builtin_catalog();
  return kCatalog;
}

bool is_default(const Json& value, const topology::Option& option) {
  if (value.is_null() || value == option.fallback) return true;
  if (!value.is_text() || !option.fallback.is_text() || topology::has_reference(value.text())) return false;
  const std::string& fallback = option.fallback.text();
  if (option.type.form == topology::Type::Form::kSize)
    return parse_size(value.text()) == parse_size(fallback);
  return option.type.form == topology::Type::Form::kDuration &&
         parse_duration(value.text()) == parse_duration(fallback);
}

void drop_defaults(Json& value, const topology::Type& type) {
  std::vector<topology::Option> options;
  if (type.form == topology::Type::Form::kList) {
    if (!value.is_list()) drop_defaults(value, *type.element);
    for (Json& item : value.items()) drop_defaults(item, *type.element);
  } else if (type.form == topology::Type::Form::kObject) {
    options = type.members();
  } else if (type.form == topology::Type::Form::kComponent) {
    const topology::Declaration* declaration = catalog().find(type.kind, value["type"].text());
    if (declaration != nullptr) options = catalog().options_of(*declaration);
  }
  if (options.empty()) return;
  std::erase_if(value.members(), [](const JsonMember& member) { return member.value.is_null(); });
  for (const topology::Option& option : options) {
    if (!value.has(option.name)) continue;
    drop_defaults(value.at(option.name), option.type);
    // To parse_json, leaving this out means neither true nor false.
    if (value["type"].text() == "parse_json" && option.name == "keep_original") continue;
    if (is_default(value[option.name], option)) value.erase(option.name);
  }
}

Json check(topology::ComponentKind kind, Json options, uint32_t line) {
  drop_defaults(options, topology::Type::component(kind));
  topology::parse_component(print_topology(options), kind, catalog());
  options.location.line = line;
  return options;
}

// Returns how many channels a selector, or a source with "channels", still names.
size_t keep_channels(Json& routes, const Json& channels) {
  size_t count = 0;
  const auto keep = [&](Json& names) {
    std::erase_if(names.items(), [&channels](const Json& name) { return !channels.has(name.text()); });
    count += names.items().size();
  };
  for (JsonMember& option : routes.members()) {
    if (!is_among(option.key, {"channels", "optional", "default", "mapping"})) continue;
    keep(option.value);
    for (JsonMember& entry : option.value.members()) keep(entry.value);
  }
  return routes["channels"] == Json::list() ? 0 : count;
}

// The line of the innermost component on a path such as "sources.app.interceptors[2].fields".
uint32_t line_of(const Json& json, std::string_view path) {
  uint32_t line = 0;
  for (const JsonMember& member : json.members()) {
    if (!path.starts_with(member.key)) continue;
    const std::string_view rest = path.substr(member.key.size());
    if (rest.starts_with('.')) line = line_of(member.value, rest.substr(1));
    for (size_t i = 0; i < member.value.items().size(); ++i) {
      if (rest.starts_with(fmt::format("[{}]", i))) line = member.value.items()[i].location.line;
    }
    if (rest.empty()) line = member.value.location.line;
    if (line != 0) return line;
  }
  return json.location.line;
}

// Neighbours that set constants, or remove fields, read better as one.
void merge_adjacent_steps(Steps& steps) {
  Steps merged;
  for (Json& step : steps) {
    const auto is_plain = [&step](const Json& other) {
      return other["type"] == step["type"] && other.has("fields") &&
             other.members().size() == (other.has("preserve_existing") ? 3 : 2) &&
             other["preserve_existing"] == step["preserve_existing"];
    };
    const bool is_alike = !merged.empty() && is_plain(step) && is_plain(merged.back());
    const auto is_set_before = [&merged](const JsonMember& field) {
      return merged.back()["fields"].has(field.key);
    };
    if (is_alike && step["type"].text() == "static" &&
        std::ranges::none_of(step["fields"].members(), is_set_before)) {
      for (const JsonMember& field : step["fields"].members())
        merged.back().at("fields").set(field.key, field.value);
    } else if (is_alike && step["type"].text() == "remove_fields") {
      append(merged.back().at("fields").items(), step["fields"].items());
    } else {
      merged.push_back(std::move(step));
    }
  }
  steps = std::move(merged);
}

constexpr std::string_view kBodyCopy = "@metadata.message";

void point_at_body_copy(Json& value, const topology::Type& type) {
  if (type.form == topology::Type::Form::kMap) {
    for (JsonMember& member : value.members()) point_at_body_copy(member.value, *type.element);
  }
  if (type.form != topology::Type::Form::kTemplate) return;
  std::string text = value.text();
  for (size_t at = text.find('%'); at != std::string::npos; at = text.find('%', at + 2)) {
    const std::string_view rest = std::string_view(text).substr(at);
    if (rest.starts_with("%{message}") || rest.starts_with("%{message:"))
      text.replace(at + 2, std::string_view("message").size(), kBodyCopy);
  }
  value = text;
}

}  // namespace

Steps validated(Steps steps, uint32_t line) {
  for (Json& step : steps) step = check(kInterceptor, std::move(step), line);
  return steps;
}

void TopologyBuilder::add(topology::ComponentKind kind, const std::string& name, Json options,
                          uint32_t line) {
  if (sections_[kind].has(name))
    throw Error("another {} is named {} too", topology::name_of(kind), quote(name));
  sections_[kind].set(name, check(kind, std::move(options), line));
}

std::string TopologyBuilder::unused_name(topology::ComponentKind kind, const std::string& wanted) {
  std::string name = as_name(wanted);
  for (size_t number = 2; sections_[kind].has(name); ++number)
    name = fmt::format("{}-{}", as_name(wanted), number);
  return name;
}

void TopologyBuilder::add_steps(const std::string& source, const Steps& steps) {
  if (steps.empty() || !sections_[kSource].has(source)) return;
  Json& options = sections_[kSource].at(source);
  if (!options.has("interceptors"))
    options.members().insert(options.members().end() - 1, {"interceptors", {}});
  for (const Json& step : steps) options.at("interceptors").push(step);
}

Steps TopologyBuilder::copy_body_for_sinks() {
  const Json before = sections_[kSink];
  for (JsonMember& sink : sections_[kSink].members()) {
    for (const topology::Option& option :
         catalog().options_of(*catalog().find(kSink, sink.value["type"].text()))) {
      if (sink.value.has(option.name)) point_at_body_copy(sink.value.at(option.name), option.type);
    }
  }
  if (sections_[kSink] == before) return {};
  return {assignment("copy", "message", kBodyCopy)};
}

void TopologyBuilder::drop_unread_channels() {
  std::set<std::string> read;
  for (const JsonMember& sink : sections_[kSink].members()) read.insert(sink.value["channel"].text());
  std::erase_if(sections_[kChannel].members(), [&](const JsonMember& channel) {
    if (read.contains(channel.key)) return false;
    report_.error(channel.value.location.line,
                  fmt::format("no imported sink reads the channel {}, so it is left out; give it a sink",
                              quote(channel.key)));
    return true;
  });
}

void TopologyBuilder::drop_unconnected_sources() {
  Json kept;
  for (JsonMember& member : sections_[kSource].members()) {
    Json& source = member.value;
    if (keep_channels(source.has("selector") ? source.at("selector") : source, sections_[kChannel]) == 0) {
      report_.error(
          source.location.line,
          fmt::format("the source {} leads to no imported sink, so it is left out", quote(member.key)));
      continue;
    }
    if (source.has("interceptors")) merge_adjacent_steps(source.at("interceptors").items());
    kept.set(member.key, std::move(source));
  }
  sections_[kSource] = std::move(kept);
}

bool TopologyBuilder::validate(const Json& topology) {
  const topology::Validation validation = topology::validate_topology(print_topology(topology), catalog());
  for (const topology::Diagnostic& diagnostic : validation.diagnostics) {
    const std::string message = fmt::format("in the topology, {}: {}", diagnostic.path, diagnostic.message);
    const uint32_t line = line_of(topology, diagnostic.path);
    diagnostic.is_error ? report_.error(line, message) : report_.note(line, message);
  }
  return validation.topology.has_value();
}

Json TopologyBuilder::finish() {
  if (sections_[kSink].members().empty()) {
    report_.error(
        1, fmt::format("{} has no destination that can be imported, so there is no topology", quote(name_)));
    return {};
  }
  drop_unread_channels();
  drop_unconnected_sources();
  Json topology = Json::object({{"name", name_}});
  for (const auto& [kind, key] : {std::pair(kSource, "sources"),
                                  {kChannel, "channels"},
                                  {kSink, "sinks"},
                                  {kSinkGroup, "sink_groups"}}) {
    if (!sections_[kind].members().empty()) topology.set(key, sections_[kind]);
  }
  return validate(topology) ? topology : Json();
}

}  // namespace rollway::importers
