#include "controller/commands/ui/reports.h"
#include "controller/model/nodes/troubles.h"

namespace rollway::commands {
namespace {

Json node_row(const model::Meter& meter, const model::NodeReport& node) {
  Json row = meter.load(node).to_json();
  row.set("id", node.identity.id);
  row.set("live", node.is_serving());
  row.set("heard", node.heard_at);
  row.set("problems", model::troubles_of(node));
  row.set("labels", Json::object());
  for (const auto& [key, value] : node.identity.labels) row.at("labels").set(key, value);
  row.set("topologies", Json::list());
  for (const JsonMember& topology : node.status["topologies"].members()) {
    row.at("topologies").push(Json::object({{"name", topology.key}, {"running", topology.value["running"]}}));
  }
  return row;
}

Json graph_on(const Snapshot& snapshot, const model::NodeReport& node, const std::string& topology) {
  try {
    return live_graph(snapshot, topology, model::running_version(node, topology), {&node});
  } catch (const Unreachable&) {
    throw;
  } catch (const Error& error) {
    return Json::object({{"topology", topology}, {"error", error.what()}});
  }
}

}  // namespace

Json node_rows(const Snapshot& snapshot) {
  Json rows = Json::list();
  for (const auto& [id, node] : snapshot.nodes) rows.push(node_row(snapshot.meter, node));
  return rows;
}

Json node_report(const Snapshot& snapshot, const std::string& id) {
  const model::NodeReport& node = model::find_node(snapshot.nodes, id);
  Json report = node_row(snapshot.meter, node);
  report.set("host", fleet::readable_record(node.live)["host"]);
  report.set("status", node.status);
  report.set("graphs", Json::list());
  for (const JsonMember& topology : node.status["topologies"].members()) {
    if (topology.value.has("running")) report.at("graphs").push(graph_on(snapshot, node, topology.key));
  }
  return report;
}

}  // namespace rollway::commands
