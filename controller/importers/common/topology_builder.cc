#include "controller/importers/common/topology_builder.h"

#include <algorithm>
#include <set>

#include "controller/importers/common/option_values.h"
#include "controller/importers/common/topology_printer.h"
#include "shared/base/text.h"
#include "shared/catalog/builtin.h"
#include "shared/topology/topology.h"

namespace rollway::importers {
namespace {

using enum topology::ComponentKind;
using topology::Option;
using topology::Type;
using Form = Type::Form;

constexpr std::string_view kBodyCopy = "@metadata.message";

const topology::Catalog& catalog() {
  static const topology::Catalog kCatalog = catalog::builtin_catalog();
  return kCatalog;
}

// What a component of this type may be given. Empty if the type is unknown.
std::vector<Option> options_of(topology::ComponentKind kind, const Json& component) {
  const topology::Declaration* declaration = catalog().find(kind, component["type"].text());
  return declaration != nullptr ? catalog().options_of(*declaration) : std::vector<Option>();
}

bool is_default(const Json& value, const Option& option) {
  if (value.is_null() || value == option.fallback) return true;
  if (!value.is_text() || !option.fallback.is_text() || topology::has_reference(value.text())) return false;
  const std::string& fallback = option.fallback.text();
  if (option.type.form == Form::kSize) return parse_size(value.text()) == parse_size(fallback);
  return option.type.form == Form::kDuration && parse_duration(value.text()) == parse_duration(fallback);
}

void drop_defaults(Json& value, const Type& type) {
  if (type.form == Form::kList) {
    if (!value.is_list()) drop_defaults(value, *type.element);
    for (Json& item : value.items()) drop_defaults(item, *type.element);
  }
  std::vector<Option> options;
  if (type.form == Form::kObject) options = type.members();
  if (type.form == Form::kComponent) options = options_of(type.kind, value);
  if (options.empty()) return;
  std::erase_if(value.members(), [](const JsonMember& member) { return member.value.is_null(); });
  for (const Option& option : options) {
    if (!value.has(option.name)) continue;
    drop_defaults(value.at(option.name), option.type);
    // To parse_json, leaving this out means neither true nor false.
    if (value["type"].text() == "parse_json" && option.name == "keep_original") continue;
    if (is_default(value[option.name], option)) value.erase(option.name);
  }
}

Json validated_component(topology::ComponentKind kind, Json options, uint32_t line) {
  drop_defaults(options, Type::component(kind));
  topology::parse_component(print_topology(options), kind, catalog());
  options.location.line = line;
  return options;
}

// Removes the channels that do not exist from a selector, or from a source with "channels". Returns whether
// it can still deliver to one.
bool prune_channels(Json& routing, const Json& channels) {
  size_t count = 0;
  const auto prune = [&](Json& names) {
    std::erase_if(names.items(), [&channels](const Json& name) { return !channels.has(name.text()); });
    count += names.items().size();
  };
  for (JsonMember& option : routing.members()) {
    if (!is_among(option.key, {"channels", "optional", "default", "mapping"})) continue;
    prune(option.value);
    for (JsonMember& entry : option.value.members()) prune(entry.value);
  }
  return count > 0 && routing["channels"] != Json::list();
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

// Adjacent steps that set constants, or remove fields, read better as one.
bool can_merge(const Json& first, const Json& second) {
  const auto has_only_fields = [](const Json& step) {
    return step.has("fields") && step.members().size() == (step.has("preserve_existing") ? 3U : 2U);
  };
  const auto is_set_twice = [&first](const JsonMember& field) { return first["fields"].has(field.key); };
  return is_among(first["type"].text(), {"static", "remove_fields"}) && first["type"] == second["type"] &&
         first["preserve_existing"] == second["preserve_existing"] && has_only_fields(first) &&
         has_only_fields(second) && std::ranges::none_of(second["fields"].members(), is_set_twice);
}

void merge_adjacent_steps(std::vector<Json>& steps) {
  for (Json& step : std::exchange(steps, {})) {
    if (!steps.empty() && can_merge(steps.back(), step)) {
      append(steps.back().at("fields"), step["fields"]);
    } else {
      steps.push_back(std::move(step));
    }
  }
}

void point_at_body_copy(Json& value, const Type& type) {
  if (type.form == Form::kMap) {
    for (JsonMember& member : value.members()) point_at_body_copy(member.value, *type.element);
  }
  if (type.form != Form::kTemplate) return;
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
  for (Json& step : steps) step = validated_component(kInterceptor, std::move(step), line);
  return steps;
}

Steps try_import_steps(const Settings& settings, std::string_view noun,
                       const std::function<Steps(const Settings&)>& translate) {
  Steps steps;
  settings.try_import(noun, [&] { steps = validated(translate(settings), settings.line()); });
  return steps;
}

void TopologyBuilder::add(Kind kind, const std::string& name, Json options, uint32_t line) {
  if (sections_[kind].has(name)) throw Error("another {} is named {} too", name_of(kind), quote(name));
  sections_[kind].set(name, validated_component(kind, std::move(options), line));
}

void TopologyBuilder::add_sink(const std::string& name, const std::string& channel, Json options,
                               uint32_t line) {
  options.members().insert(options.members().begin() + 1, {"channel", channel});
  add(kSink, name, std::move(options), line);
}

std::string TopologyBuilder::add_source(const std::string& wanted, Json options, const JsonMember& routing,
                                        const Steps& steps, uint32_t line) {
  std::string name = unused_name(kSource, wanted);
  options.set(routing.key, routing.value);
  add(kSource, name, std::move(options), line);
  add_steps(name, steps);
  return name;
}

void TopologyBuilder::add_steps(const std::string& source, const Steps& steps) {
  if (steps.empty()) return;
  Json& options = sections_[kSource].at(source);
  // They go before the routing, which is the last option.
  if (!options.has("interceptors"))
    options.members().insert(options.members().end() - 1, {"interceptors", {}});
  for (const Json& step : steps) options.at("interceptors").push(step);
}

std::string TopologyBuilder::unused_name(Kind kind, const std::string& wanted) {
  std::string name = as_name(wanted);
  for (size_t n = 2; sections_[kind].has(name); ++n) name = fmt::format("{}-{}", as_name(wanted), n);
  return name;
}

Steps TopologyBuilder::copy_body_for_sinks() {
  const Json before = sections_[kSink];
  for (JsonMember& sink : sections_[kSink].members()) {
    for (const Option& option : options_of(kSink, sink.value)) {
      if (sink.value.has(option.name)) point_at_body_copy(sink.value.at(option.name), option.type);
    }
  }
  return only_if(sections_[kSink] != before, assignment("copy", "message", kBodyCopy));
}

void TopologyBuilder::drop_unread_channels() {
  std::set<std::string> read;
  for (const JsonMember& sink : sections_[kSink].members()) read.insert(sink.value["channel"].text());
  std::erase_if(sections_[kChannel].members(), [&](const JsonMember& channel) {
    if (read.contains(channel.key)) return false;
    report_.error(channel.value.location.line, "no imported sink reads the channel " + quote(channel.key) +
                                                   ", so it is left out; give it a sink");
    return true;
  });
}

void TopologyBuilder::drop_unconnected_sources() {
  for (auto& [name, source, location] : std::exchange(sections_[kSource].members(), {})) {
    if (prune_channels(source.has("selector") ? source.at("selector") : source, sections_[kChannel])) {
      if (source.has("interceptors")) merge_adjacent_steps(source.at("interceptors").items());
      sections_[kSource].set(name, std::move(source));
    } else {
      report_.error(source.location.line,
                    "the source " + quote(name) + " leads to no imported sink, so it is left out");
    }
  }
}

Json TopologyBuilder::finish() {
  if (sections_[kSink].is_empty()) {
    report_.error(1, quote(name_) + " has no destination that can be imported, so there is no topology");
    return {};
  }
  drop_unread_channels();
  drop_unconnected_sources();
  const Json whole = with_options(Json::object(), {{"name", name_},
                                                   {"sources", if_any(sections_[kSource])},
                                                   {"channels", if_any(sections_[kChannel])},
                                                   {"sinks", sections_[kSink]},
                                                   {"sink_groups", sections_[kSinkGroup]}});
  const topology::Validation validation = topology::validate_topology(print_topology(whole), catalog());
  for (const topology::Diagnostic& diagnostic : validation.diagnostics) {
    report_.add(diagnostic.is_error, line_of(whole, diagnostic.path),
                fmt::format("in the topology, {}: {}", diagnostic.path, diagnostic.message));
  }
  return only_if(validation.topology.has_value(), whole);
}

}  // namespace rollway::importers
