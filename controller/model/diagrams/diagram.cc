#include "controller/model/diagrams/diagram.h"

#include <algorithm>

#include "shared/base/text.h"

namespace rollway::model {
namespace {

bool holds(const Json& list, const std::string& name) {
  return std::any_of(list.items().begin(), list.items().end(),
                     [&](const Json& item) { return item.text() == name; });
}

// The values of a multiplexing selector's map that lead to the channel.
std::vector<std::string> values_for(const Json& map, const std::string& channel) {
  std::vector<std::string> values;
  for (const JsonMember& entry : map.members()) {
    if (holds(entry.value, channel)) values.push_back(entry.key);
  }
  return values;
}

void add_routes(const std::string& from, const Json& selector, const std::string& channel, Diagram& diagram) {
  const std::string to = "channels." + channel;
  if (selector["type"].text() == "replicating") {
    if (holds(selector["optional"], channel)) {
      diagram.arrows.push_back({from, to, "optional", true});
    } else if (holds(selector["channels"], channel)) {
      diagram.arrows.push_back({from, to});
    }
    return;
  }
  const auto condition = [&](const std::vector<std::string>& values) {
    return fmt::format("{} = {}", selector["field"].text(), join(values, ", "));
  };
  const std::vector<std::string> required = values_for(selector["mapping"], channel);
  const std::vector<std::string> optional = values_for(selector["optional"], channel);
  const bool is_default = holds(selector["default"], channel);
  std::vector<std::string> cases;
  if (!required.empty()) cases.push_back(condition(required));
  if (is_default) cases.emplace_back("default");
  if (!optional.empty()) cases.push_back("optional: " + condition(optional));
  if (!cases.empty())
    diagram.arrows.push_back({from, to, join(cases, "; "), required.empty() && !is_default});
}

void add_group(const std::string& name, const Json& group, const topology::Topology& topology,
               Diagram& diagram) {
  std::vector<std::string> sinks = group["sinks"].texts();
  const Json& priority = group["priority"];
  std::stable_sort(sinks.begin(), sinks.end(), [&](const std::string& a, const std::string& b) {
    return std::pair(priority.has(a), priority[a].integer()) >
           std::pair(priority.has(b), priority[b].integer());
  });
  for (size_t i = 0; i < sinks.size(); ++i) {
    std::string role = "balanced";
    if (group["type"].text() == "failover") role = i == 0 ? "preferred" : fmt::format("fallback {}", i);
    diagram.arrows.push_back({"channels." + topology.sinks.at(sinks[i])["channel"].text(),
                              "sinks." + sinks[i], fmt::format("{}: {}", name, role)});
  }
}

void add_boxes(const std::string& kind, const topology::Components& components, Diagram& diagram) {
  for (const auto& [name, options] : components) {
    Box box{fmt::format("{}s.{}", kind, name), kind, name, options["type"].text(), detail_of(options)};
    for (const Json& step : options["interceptors"].items()) box.steps.push_back(step["type"].text());
    diagram.boxes.push_back(std::move(box));
  }
}

std::string text_of(const Json& value) { return value.is_list() ? join(value.texts(), ", ") : value.text(); }

}  // namespace

std::string detail_of(const Json& options) {
  if (options["capacity"].is_number()) return format_size(options["capacity"].integer());
  if (options.has("command")) return join(options["command"].texts(), " ");
  if (const Json& wanted = options["discover"]; !wanted.is_null()) {
    return fmt::format("{}/sources.{}", wanted["topology"].text(), wanted["source"].text());
  }
  if (options.has("brokers")) {
    return fmt::format("{} at {}", text_of(options[options.has("topic") ? "topic" : "topics"]),
                       text_of(options["brokers"]));
  }
  for (const char* key : {"paths", "directory", "listen", "hosts", "path", "capacity"}) {
    if (options.has(key)) return text_of(options[key]);
  }
  return "";
}

Diagram diagram_of(const topology::Topology& topology) {
  Diagram diagram;
  add_boxes("source", topology.sources, diagram);
  add_boxes("channel", topology.channels, diagram);
  add_boxes("sink", topology.sinks, diagram);
  for (const auto& [name, source] : topology.sources) {
    for (const auto& [channel, options] : topology.channels) {
      add_routes("sources." + name, source["selector"], channel, diagram);
    }
  }
  topology::Components lone_sinks = topology.sinks;
  for (const auto& [name, group] : topology.sink_groups) {
    add_group(name, group, topology, diagram);
    for (const Json& sink : group["sinks"].items()) lone_sinks.erase(sink.text());
  }
  for (const auto& [name, sink] : lone_sinks) {
    diagram.arrows.push_back({"channels." + sink["channel"].text(), "sinks." + name});
  }
  return diagram;
}

Json Diagram::to_json() const {
  Json json = Json::object({{"boxes", Json::list()}, {"arrows", Json::list()}});
  for (const Box& box : boxes) {
    Json& item = json.at("boxes").push(
        Json::object({{"id", box.id}, {"kind", box.kind}, {"name", box.name}, {"type", box.type}}));
    if (!box.detail.empty()) item.set("detail", box.detail);
    if (!box.steps.empty()) item.set("steps", box.steps);
  }
  for (const Arrow& arrow : arrows) {
    Json& item = json.at("arrows").push(Json::object({{"from", arrow.from}, {"to", arrow.to}}));
    if (!arrow.label.empty()) item.set("label", arrow.label);
    if (arrow.is_optional) item.set("optional", true);
  }
  return json;
}

}  // namespace rollway::model
