#include <algorithm>
#include <set>

#include "controller/commands/ui/reports.h"
#include "controller/model/diagrams/layout.h"
#include "controller/model/nodes/receiver_index.h"

namespace rollway::commands {
namespace {

using model::NodeReport;

// What the page shows on a box or an arrow, summed over nodes.
struct Figures {
  std::optional<double> rate;
  std::optional<int64_t> queued;
  std::optional<int64_t> lag;
  std::optional<int64_t> connections;
  std::optional<double> fullest;  // the largest share of its capacity that the channel uses on any node
  int64_t waiting = 0;            // nodes on which the source is blocked
  int64_t troubled = 0;
  std::optional<std::string> trouble;  // the first, as an example
  ROLLWAY_RECORD((), (rate, queued, lag, connections, fullest, waiting, troubled, trouble))

  void add_rate(std::optional<double> more, double share = 1) {
    if (more) rate = model::rounded(rate.value_or(0) + *more * share);
  }
  void add_trouble(const NodeReport& node, const std::optional<std::string>& more) {
    if (more && ++troubled == 1) trouble = node.identity.id + ": " + *more;
  }
};

// Adds each one's figures to the JSON of the boxes or the arrows.
void annotate(Json& items, const std::vector<Figures>& figures) {
  for (size_t i = 0; i < figures.size(); ++i) {
    const Json json = to_json(figures[i]);
    for (const JsonMember& figure : json.members()) items.items()[i].set(figure.key, figure.value);
  }
}

void add_count(std::optional<int64_t>& sum, std::optional<int64_t> count) {
  if (count) sum = sum.value_or(0) + *count;
}

void add_component(Figures& figures, const model::Box& box, const NodeReport& node,
                   const status::Topology& topology) {
  if (box.kind == model::Box::Kind::kSource) {
    const status::Source& source = model::entry_or_empty(topology.sources, box.name);
    add_count(figures.lag, source.lag);
    add_count(figures.connections, source.connections);
    figures.add_trouble(node, source.trouble);
    if (source.blocked_since && !source.trouble) ++figures.waiting;
  } else if (box.kind == model::Box::Kind::kSink) {
    figures.add_trouble(node, model::entry_or_empty(topology.sinks, box.name).trouble);
  } else if (topology.channels.contains(box.name)) {
    const status::Channel& channel = topology.channels.at(box.name);
    add_count(figures.queued, channel.queued);
    figures.add_trouble(node, channel.trouble);
    if (channel.capacity <= 0) return;
    const double used = box.type == "file" ? channel.disk_bytes.value_or(0) : channel.memory_bytes;
    figures.fullest = model::rounded(std::clamp(used / channel.capacity, figures.fullest.value_or(0), 1.0));
  }
}

class FlowGraph {
 public:
  explicit FlowGraph(const Snapshot& snapshot) : snapshot_(snapshot), receivers_(snapshot.nodes) {}

  void add(const NodeReport& node, const std::string& topology) {
    const std::string from = topology_box(topology);
    if (!node.is_serving()) return;
    for (const auto& [name, sink] : node.topology(topology).sinks) {
      for (const auto& [to, share] : destinations(node, topology, name)) {
        Figures& figures = arrows_[{from, to}];
        figures.add_rate(snapshot_.meter.rate(node.identity.id, topology, "sinks." + name), share);
        if (sink.trouble && troubled_.insert({from, to, node.identity.id}).second)
          figures.add_trouble(node, sink.trouble);
      }
    }
  }

  Json lay_out() const {
    model::Diagram diagram;
    std::vector<Figures> figures;
    for (const auto& [id, box] : boxes_) diagram.boxes.push_back(box);
    for (const auto& [ends, sums] : arrows_) {
      diagram.arrows.push_back({ends.first, ends.second});
      figures.push_back(sums);
    }
    Json graph = to_json(model::lay_out(std::move(diagram)));
    annotate(graph.at("arrows"), figures);
    return graph;
  }

 private:
  std::string topology_box(const std::string& name) {
    boxes_.try_emplace(name, model::Box{name, model::Box::Kind::kTopology, name});
    return name;
  }

  std::string outside_box(const std::string& type, const std::string& detail) {
    std::string id = type + " " + detail;
    boxes_.try_emplace(id, model::Box{id, model::Box::Kind::kDestination, type, type, detail});
    return id;
  }

  // Each box's share of the sink's events. Hosts count only bytes, so the events are split as the bytes are.
  std::map<std::string, double> destinations(const NodeReport& node, const std::string& topology,
                                             const std::string& name) {
    const status::Sink& sink = node.topology(topology).sinks.at(name);
    if (sink.hosts.empty()) {
      // A node keeps running a version that ZooKeeper has lost. Its flow is then shown without the detail.
      const model::DocumentPtr document = snapshot_.documents.running_on(node, topology);
      const Json options = document ? model::entry_or_empty(document->topology.sinks, name) : Json();
      return {{outside_box(sink.type, model::detail_of(options)), 1}};
    }
    std::map<std::string, double> shares;
    double total = 0;
    for (const auto& [address, host] : sink.hosts) {
      const model::SourceOnNode* const receiver = receivers_.find(node, address);
      const double bytes = snapshot_.meter.byte_rate(node.identity.id, topology, name, address).value_or(0);
      shares[receiver != nullptr ? topology_box(receiver->topology) : outside_box(sink.type, address)] +=
          bytes;
      total += bytes;
    }
    for (auto& [to, share] : shares) share = total > 0 ? share / total : 1.0 / shares.size();
    return shares;
  }

  const Snapshot& snapshot_;
  const model::ReceiverIndex receivers_;
  std::map<std::string, model::Box> boxes_;
  std::map<std::pair<std::string, std::string>, Figures> arrows_;
  std::set<std::array<std::string, 3>> troubled_;  // so that a node counts once for each arrow
};

}  // namespace

Json live_graph(const Snapshot& snapshot, const std::string& topology, const fleet::VersionRef& version,
                const std::vector<const NodeReport*>& nodes) {
  const auto diagram = model::lay_out(model::diagram_of(snapshot.documents.get(topology, version)->topology));
  std::vector<Figures> figures(diagram.boxes.size());
  int64_t count = 0;
  for (const NodeReport* node : nodes) {
    if (!node->is_serving() || !node->runs(topology, version)) continue;
    ++count;
    for (size_t i = 0; i < figures.size(); ++i) {
      figures[i].add_rate(snapshot.meter.rate(node->identity.id, topology, diagram.boxes[i].id));
      add_component(figures[i], diagram.boxes[i], *node, node->topology(topology));
    }
  }
  Json graph = to_json(diagram);
  annotate(graph.at("boxes"), figures);
  graph.set("topology", topology);
  graph.set("version", version.number);
  graph.set("nodes", count);
  return graph;
}

Json flow_graph(const Snapshot& snapshot) {
  FlowGraph graph(snapshot);
  for (const auto& [id, node] : snapshot.nodes) {
    for (const auto& [name, topology] : node.status.topologies) {
      if (topology.running != 0) graph.add(node, name);
    }
  }
  return graph.lay_out();
}

}  // namespace rollway::commands
