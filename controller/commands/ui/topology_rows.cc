#include "controller/commands/ui/reports.h"
#include "controller/model/rollout/lock.h"
#include "controller/model/versions/version_store.h"
#include "shared/base/text.h"

namespace rollway::commands {
namespace {

const char* stage_of(const model::NodeReport& node, const std::string& topology,
                     const fleet::Rollout& rollout) {
  const Json& status = node.topology(topology);
  if (!node.is_serving()) return "offline";
  if (model::runs(node, topology, rollout.version)) return "updated";
  if (status["pinned"].flag()) return "pinned";
  const bool was_asked = status["desired"].integer() == rollout.version.number;
  return was_asked && status["state"].text() == "rejected" ? "rejected" : "waiting";
}

Json rollout_report(const Snapshot& snapshot, const std::string& topology, const fleet::Targets& targets,
                    const fleet::Target& target) {
  const fleet::Rollout& rollout = *target.rollout;
  Json stages = Json::object();
  for (const auto& [id, node] : snapshot.nodes) {
    if (!targets.admits(target, rollout.members, node.identity)) continue;
    const char* const stage = stage_of(node, topology, rollout);
    stages.set(stage, stages[stage].integer() + 1);
  }
  Json report = Json::object({{"version", rollout.version.number},
                              {"author", rollout.author},
                              {"started", rollout.started},
                              {"driven", model::is_driven(snapshot.store, topology, rollout)},
                              {"nodes", stages}});
  if (!rollout.halted.empty()) report.set("halted", rollout.halted);
  return report;
}

Json target_rows(const Snapshot& snapshot, const std::string& topology, const fleet::Targets& targets) {
  Json rows = Json::list();
  for (const fleet::Target& target : targets.all) {
    Json& row = rows.push(Json::object({{"name", target.name}, {"members", target.members.describe()}}));
    if (target.stable) row.set("stable", target.stable.number);
    if (target.is_withdrawn) row.set("withdrawn", true);
    if (target.rollout) row.set("rollout", rollout_report(snapshot, topology, targets, target));
  }
  return rows;
}

Json topology_row(const Snapshot& snapshot, const std::string& name, const fleet::Targets& targets) {
  model::Load load;
  std::map<int64_t, int64_t> counts;
  int64_t offline = 0;
  for (const auto& [id, node] : snapshot.nodes) {
    const Json& status = node.topology(name);
    if (status.is_null()) continue;
    load += snapshot.meter.load(node, name);
    if (!node.is_serving()) {
      ++offline;
    } else if (status.has("running")) {
      ++counts[status["running"].integer()];
    }
  }
  Json row = load.to_json();
  row.set("name", name);
  row.set("offline", offline);
  row.set("running", Json::list());
  for (const auto& [version, nodes] : counts) {
    row.at("running").push(Json::object({{"version", version}, {"nodes", nodes}}));
  }
  const std::vector<int64_t> versions = model::numbers_in(snapshot.store, fleet::layout::versions(name));
  if (!versions.empty()) row.set("newest", versions.back());
  row.set("targets", target_rows(snapshot, name, targets));
  row.set("problems", targets.problems);
  return row;
}

}  // namespace

Json topology_rows(const Snapshot& snapshot) {
  std::map<std::string, fleet::Targets> topologies = snapshot.store.all_targets();
  for (const auto& [id, node] : snapshot.nodes) {
    for (const JsonMember& topology : node.status["topologies"].members()) {
      if (is_name(topology.key)) topologies.try_emplace(topology.key);
    }
  }
  Json rows = Json::list();
  for (const auto& [name, targets] : topologies) rows.push(topology_row(snapshot, name, targets));
  return rows;
}

}  // namespace rollway::commands
