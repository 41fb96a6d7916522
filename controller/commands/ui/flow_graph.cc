#include <set>

#include "controller/commands/ui/reports.h"
#include "controller/model/diagrams/layout.h"
#include "controller/model/nodes/receiver_index.h"

namespace rollway::commands {
namespace {

class FlowGraph {
 public:
  explicit FlowGraph(const Snapshot& snapshot) : snapshot_(snapshot), receivers_(snapshot.nodes) {}

  void add(const model::NodeReport& node, const std::string& topology) {
    const std::string from = topology_box(topology);
    if (!node.is_serving()) return;
    for (const JsonMember& sink : node.topology(topology)["sinks"].members()) {
      const std::optional<double> rate =
          snapshot_.meter.rate(node.identity.id, topology, "sinks." + sink.key);
      for (const auto& [to, share] : destinations(node, topology, sink)) {
        Json& figures = arrows_[{from, to}];
        add_rate(figures, rate ? std::optional(*rate * share) : std::nullopt);
        if (!sink.value.has("trouble") || !troubled_.insert({from, to, node.identity.id}).second) continue;
        add_trouble(figures, node, sink.value["trouble"].text());
      }
    }
  }

  Json to_json() const {
    model::Diagram diagram;
    for (const auto& [id, box] : boxes_) diagram.boxes.push_back(box);
    for (const auto& [ends, figures] : arrows_) diagram.arrows.push_back({ends.first, ends.second});
    Json graph = model::lay_out(diagram);
    for (Json& arrow : graph.at("arrows").items()) {
      const Json& figures = arrows_.at({arrow["from"].text(), arrow["to"].text()});
      for (const JsonMember& figure : figures.members()) arrow.set(figure.key, figure.value);
    }
    return graph;
  }

 private:
  std::string topology_box(const std::string& name) {
    return boxes_.try_emplace(name, model::Box{name, "topology", name}).first->first;
  }

  std::string outside_box(const std::string& type, const std::string& detail) {
    const std::string id = type + " " + detail;
    return boxes_.try_emplace(id, model::Box{id, "destination", type, type, detail}).first->first;
  }

  // A sink counts events, and its hosts only bytes, so the events are shared out as the bytes are.
  std::map<std::string, double> destinations(const model::NodeReport& node, const std::string& topology,
                                             const JsonMember& sink) {
    const std::string& type = sink.value["type"].text();
    const std::vector<JsonMember>& hosts = sink.value["hosts"].members();
    if (hosts.empty()) return {{outside_box(type, written_detail(node, topology, sink.key)), 1}};
    std::map<std::string, double> shares;
    double total = 0;
    for (const JsonMember& host : hosts) {
      const model::SourceOnNode* const receiver = receivers_.find(node, host.key);
      const double bytes =
          snapshot_.meter.byte_rate(node.identity.id, topology, sink.key, host.key).value_or(0);
      shares[receiver != nullptr ? topology_box(receiver->topology) : outside_box(type, host.key)] += bytes;
      total += bytes;
    }
    for (auto& [to, share] : shares) share = total > 0 ? share / total : 1.0 / shares.size();
    return shares;
  }

  // A node goes on running a version that ZooKeeper has lost, and its flow still shows.
  std::string written_detail(const model::NodeReport& node, const std::string& topology,
                             const std::string& sink) {
    try {
      const model::DocumentPtr document =
          snapshot_.documents.get(topology, model::running_version(node, topology));
      const topology::Components& sinks = document->topology.sinks;
      return sinks.contains(sink) ? model::detail_of(sinks.at(sink)) : "";
    } catch (const Unreachable&) {
      throw;
    } catch (const Error&) {
      return "";
    }
  }

  const Snapshot& snapshot_;
  const model::ReceiverIndex receivers_;
  std::map<std::string, model::Box> boxes_;
  std::map<std::pair<std::string, std::string>, Json> arrows_;
  std::set<std::array<std::string, 3>> troubled_;
};

}  // namespace

Json flow_graph(const Snapshot& snapshot) {
  FlowGraph graph(snapshot);
  for (const auto& [id, node] : snapshot.nodes) {
    for (const JsonMember& topology : node.status["topologies"].members()) {
      if (topology.value.has("running")) graph.add(node, topology.key);
    }
  }
  return graph.to_json();
}

}  // namespace rollway::commands
