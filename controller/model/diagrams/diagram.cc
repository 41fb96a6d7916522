#include "controller/model/diagrams/diagram.h"

#include <algorithm>

#include "shared/base/clip.h"
#include "shared/base/text.h"
#include "shared/catalog/channels/memory.h"
#include "shared/catalog/sink_groups.h"
#include "shared/processing/multiplexing.h"
#include "shared/processing/replicating.h"
#include "shared/processing/route.h"

namespace rollway::model {
namespace {

using Names = std::vector<std::string>;

bool holds(const Names& names, const std::string& name) { return std::ranges::count(names, name) > 0; }

// The values of a multiplexing selector's map that lead to the channel.
Names values_for(const topology::Entries<Names>& map, const std::string& channel) {
  Names values;
  for (const auto& [value, channels] : map) {
    if (holds(channels, channel)) values.push_back(value);
  }
  return values;
}

// "2: status >= 500". The number shows the order, since the first route that holds wins.
std::string label_of(const processing::RouteCaseOptions& route, size_t index) {
  constexpr size_t kMaxSize = 48;
  const std::string when = printable(route.when.is_text() ? route.when.text() : route.when.dump());
  return fmt::format("{}: {}{}", index + 1, clip(when, kMaxSize), when.size() > kMaxSize ? "..." : "");
}

void add_route_arrow(const std::string& from, const processing::RouteOptions& options,
                     const std::string& channel, Diagram& diagram) {
  Names cases;
  bool is_required = false;
  for (size_t i = 0; i < options.routes.size(); ++i) {
    const processing::RouteCaseOptions& route = options.routes[i];
    if (route.channels && holds(*route.channels, channel)) {
      cases.push_back(label_of(route, i));
      is_required = true;
    } else if (holds(route.optional, channel)) {
      cases.push_back("optional: " + label_of(route, i));
    }
  }
  const bool is_default = options.fallback && holds(*options.fallback, channel);
  if (is_default) cases.emplace_back("default");
  if (!cases.empty())
    diagram.arrows.push_back({from, "channels." + channel, join(cases, "; "), !is_required && !is_default});
}

void add_routes(const std::string& from, const Json& selector, const std::string& channel, Diagram& diagram) {
  const std::string to = "channels." + channel;
  if (const auto replicating = topology::read_options_if<processing::ReplicatingOptions>(selector)) {
    if (holds(replicating->optional, channel)) {
      diagram.arrows.push_back({from, to, "optional", true});
    } else if (holds(replicating->channels, channel)) {
      diagram.arrows.push_back({from, to});
    }
    return;
  }
  if (const auto routes = topology::read_options_if<processing::RouteOptions>(selector))
    return add_route_arrow(from, *routes, channel, diagram);
  const auto options = topology::read_options<processing::MultiplexingOptions>(selector);
  const auto condition = [&](const Names& values) { return options.field + " = " + join(values, ", "); };
  const Names required = values_for(options.mapping, channel);
  const Names optional = values_for(options.optional, channel);
  const bool is_default = options.fallback && holds(*options.fallback, channel);
  std::vector<std::string> cases;
  if (!required.empty()) cases.push_back(condition(required));
  if (is_default) cases.emplace_back("default");
  if (!optional.empty()) cases.push_back("optional: " + condition(optional));
  if (!cases.empty())
    diagram.arrows.push_back({from, to, join(cases, "; "), required.empty() && !is_default});
}

std::string channel_of(const Json& sink) {
  return "channels." + topology::read_options<topology::SinkWiring>(sink).channel;
}

// Adds an arrow to each member, labelled with its role, and takes the members out of `sinks`.
void add_group(const std::string& name, const Json& group, topology::Components& sinks, Diagram& diagram) {
  std::vector<std::string> members = topology::read_options<catalog::SinkGroupOptions>(group).sinks;
  const auto failover = topology::read_options_if<catalog::FailoverOptions>(group);
  std::map<std::string, std::optional<int64_t>> priority;  // none sorts below every number
  if (failover) priority.insert(failover->priority.begin(), failover->priority.end());
  std::ranges::stable_sort(members, std::greater(), [&](const std::string& sink) { return priority[sink]; });
  for (size_t i = 0; i < members.size(); ++i) {
    std::string role = "balanced";
    if (failover) role = i == 0 ? "preferred" : fmt::format("fallback {}", i);
    diagram.arrows.push_back(
        {channel_of(sinks.at(members[i])), "sinks." + members[i], fmt::format("{}: {}", name, role)});
    sinks.erase(members[i]);
  }
}

void add_boxes(Box::Kind kind, const std::string& prefix, const topology::Components& components,
               Diagram& diagram) {
  for (const auto& [name, options] : components) {
    Box box{prefix + name, kind, name, topology::type_of(options), detail_of(options)};
    for (const Json& step : topology::read_options<topology::SourceWiring>(options).interceptors)
      box.steps.push_back(topology::type_of(step));
    diagram.boxes.push_back(std::move(box));
  }
}

std::string text_of(const Json& value) { return value.is_list() ? join(value.texts(), ", ") : value.text(); }

// Without their queries, which may hold secrets.
std::string urls_of(const Json& value) {
  std::vector<std::string> urls = value.is_list() ? value.texts() : std::vector{value.text()};
  for (std::string& url : urls) url = url.substr(0, url.find('?'));
  return join(urls, ", ");
}

}  // namespace

std::string detail_of(const Json& options) {
  if (options["capacity"].is_number()) return format_size(options["capacity"].integer());
  using catalog::channels::MemoryOptions;
  if (options["type"].text() == MemoryOptions::kType && !options.has("capacity"))
    return format_size(MemoryOptions::kDefaultCapacity);
  if (options.has("command")) return join(options["command"].texts(), " ");
  if (const Json& wanted = options["discover"]; !wanted.is_null())
    return fmt::format("{}/sources.{}", wanted["topology"].text(), wanted["source"].text());
  if (options.has("brokers")) {
    return fmt::format("{} at {}", text_of(options[options.has("topic") ? "topic" : "topics"]),
                       text_of(options["brokers"]));
  }
  if (options.has("index"))
    return fmt::format("{} at {}", options["index"].text(), urls_of(options["hosts"]));
  if (options.has("bucket")) return fmt::format("{}/{}", options["bucket"].text(), options["prefix"].text());
  if (options.has("url"))
    return (options.has("path") ? options["path"].text() + " at " : "") + urls_of(options["url"]);
  for (const char* key : {"paths", "directory", "listen", "hosts", "path", "capacity"}) {
    if (options.has(key)) return text_of(options[key]);
  }
  return "";
}

Diagram diagram_of(const topology::Topology& topology) {
  Diagram diagram;
  add_boxes(Box::Kind::kSource, "sources.", topology.sources, diagram);
  add_boxes(Box::Kind::kChannel, "channels.", topology.channels, diagram);
  add_boxes(Box::Kind::kSink, "sinks.", topology.sinks, diagram);
  for (const auto& [name, source] : topology.sources) {
    const Json selector = *topology::read_options<topology::SourceWiring>(source).selector;
    for (const auto& [channel, options] : topology.channels)
      add_routes("sources." + name, selector, channel, diagram);
  }
  topology::Components lone_sinks = topology.sinks;
  for (const auto& [name, group] : topology.sink_groups) add_group(name, group, lone_sinks, diagram);
  for (const auto& [name, sink] : lone_sinks) diagram.arrows.push_back({channel_of(sink), "sinks." + name});
  return diagram;
}

}  // namespace rollway::model
