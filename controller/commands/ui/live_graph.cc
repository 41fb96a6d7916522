#include "controller/commands/ui/reports.h"
#include "controller/model/diagrams/layout.h"

namespace rollway::commands {
namespace {

void add_count(Json& figures, const char* key, const Json& count) {
  if (count.is_number()) figures.set(key, figures[key].integer() + count.integer());
}

void add_node(Json& box, const model::Meter& meter, const model::NodeReport& node,
              const std::string& topology) {
  const Json& status = node.topology(topology)[box["kind"].text() + "s"][box["name"].text()];
  add_rate(box, meter.rate(node.identity.id, topology, box["id"].text()));
  add_count(box, "queued", status["queued"]);
  add_count(box, "lag", status["lag"]);
  add_count(box, "connections", status["connections"]);
  if (const double capacity = status["capacity"].real(); capacity > 0) {
    const double used = status[box["type"].text() == "file" ? "disk_bytes" : "memory_bytes"].real();
    box.set("fullest", model::rounded(std::max(box["fullest"].real(), std::min(1.0, used / capacity))));
  }
  if (status.has("trouble")) {
    add_trouble(box, node, status["trouble"].text());
  } else if (status.has("blocked_since")) {
    add_count(box, "waiting", 1);
  }
}

}  // namespace

void add_rate(Json& figures, std::optional<double> rate) {
  if (rate) figures.set("rate", model::rounded(figures["rate"].real() + *rate));
}

void add_trouble(Json& figures, const model::NodeReport& node, const std::string& trouble) {
  add_count(figures, "troubled", 1);
  if (!figures.has("trouble")) figures.set("trouble", fmt::format("{}: {}", node.identity.id, trouble));
}

Json live_graph(const Snapshot& snapshot, const std::string& topology, const fleet::VersionRef& version,
                const std::vector<const model::NodeReport*>& nodes) {
  Json graph = model::lay_out(model::diagram_of(snapshot.documents.get(topology, version)->topology));
  int64_t count = 0;
  for (const model::NodeReport* node : nodes) {
    if (!node->is_serving() || !model::runs(*node, topology, version)) continue;
    ++count;
    for (Json& box : graph.at("boxes").items()) add_node(box, snapshot.meter, *node, topology);
  }
  graph.set("topology", topology);
  graph.set("version", version.number);
  graph.set("nodes", count);
  return graph;
}

}  // namespace rollway::commands
