#include "controller/model/nodes/troubles.h"

#include "controller/console/output.h"
#include "controller/model/nodes/configs.h"
#include "controller/model/rollout/lock.h"
#include "shared/base/units.h"
#include "shared/fleet/assignment.h"

namespace rollway::model {
namespace {

// A backlog that grew by less than this is a batch or two in flight.
constexpr int64_t kGrowingBacklog = 10'000;
constexpr int64_t kLargeLag = 8 * kMiB;

void add_assignment(Json& node, const fleet::Identity& identity, const std::string& topology,
                    const fleet::Targets& targets, const fleet::Config* config) {
  const std::optional<fleet::Assignment> wanted = fleet::assign(identity, topology, targets, config, {});
  if (!wanted) return;
  Json& status = node.at("topologies").at(topology);
  // With its config record lost, a node rightly keeps its pin.
  const bool is_holding = config == nullptr && status["pinned"].flag();
  if (status["desired"].integer() != wanted->version.number && !is_holding) {
    status.set("desired", wanted->version.number);
    status.set("state", "pending");
    status.set("target", wanted->target);
    status.erase("error");
  }
  for (const fleet::Target& other : targets.all) {
    if (other.name != wanted->target && other.stable && other.members.match(identity)) {
      status.at("also_matches").push(other.name);
    }
  }
}

Json describe_node(const NodeReport& node, const std::map<std::string, fleet::Targets>& all_targets,
                   const fleet::Config* config) {
  Json json = Json::object({{"id", node.identity.id}, {"live", node.live != nullptr}});
  for (const JsonMember& member : node.status.members()) {
    if (member.key != "format" && member.key != "id") json.members().push_back(member);
  }
  if (!json.has("topologies")) json.set("topologies", Json::object());
  if (node.live && !node.is_current) {
    const Json profile = fleet::readable_record(node.live);
    for (const char* key : {"pid", "version", "labels"}) json.set(key, profile[key]);
    json.erase("stopped");
    for (JsonMember& topology : json.at("topologies").members()) topology.value.set("state", "pending");
  }
  json.set("heard_at", node.heard_at);
  json.set("age_ms", std::max<int64_t>(0, epoch_millis() - node.heard_at));
  for (const auto& [topology, targets] : all_targets)
    add_assignment(json, node.identity, topology, targets, config);
  return json;
}

Json describe_target(fleet::Store& store, const std::string& topology, const fleet::Target& target,
                     const std::map<std::string, fleet::Config>& configs) {
  Json json =
      Json::object({{"topology", topology}, {"target", target.name}, {"members", target.members.describe()}});
  if (target.stable) json.set("stable", target.stable.number);
  if (target.is_withdrawn) json.set("withdrawn", true);
  if (!target.last.is_null()) json.set("last", target.last);
  if (!target.rollout) return json;
  const fleet::Rollout& rollout = *target.rollout;
  Json touched = Json::list();
  for (const auto& [id, config] : configs) {
    if (config.contains(topology) && config.at(topology).rollout == rollout.id) touched.push(id);
  }
  const char* const state = is_driven(store, topology, rollout) ? "running" : "interrupted";
  Json& about = json.set("rollout", Json::object({{"version", rollout.version.number},
                                                  {"state", rollout.halted.empty() ? state : "halted"},
                                                  {"author", rollout.author},
                                                  {"started", rollout.started},
                                                  {"touched", touched}}));
  if (!rollout.halted.empty()) about.set("reason", rollout.halted);
  return json;
}

void add_component_troubles(const Json& topology, const char* section, std::vector<std::string>& troubles) {
  for (const JsonMember& member : topology[section].members()) {
    const Json& component = member.value;
    const auto add = [&](const std::string& what) {
      troubles.push_back(fmt::format("{}.{} {}", section, member.key, what));
    };
    if (component.has("trouble")) {
      const Json& since = component["trouble_since"];
      add(fmt::format("has had trouble{}: {}",
                      since.is_null() ? "" : " for " + console::age_of(since.integer()),
                      component["trouble"].text()));
    }
    if (component.has("blocked_since"))
      add("has been blocked for " + console::age_of(component["blocked_since"].integer()));
    if (component["lag"].integer() >= kLargeLag)
      add(fmt::format("is {} behind its files", format_size(component["lag"].integer())));
    if (component["lost_bytes"].integer() > 0)
      add(fmt::format("has lost {} of its files", format_size(component["lost_bytes"].integer())));
    if (const int64_t files = component["reading"]["cr_only_files"].integer(); files > 0)
      add(fmt::format("read {} as one record each, since their lines end in CR alone",
                      console::counted(files, "file")));
    if (component["stranded"].flag())
      add("is stranded with " + console::counted(component["queued"].integer(), "event"));
  }
}

}  // namespace

Json read_overview(fleet::Store& store, const Nodes& nodes) {
  const std::map<std::string, fleet::Targets> all_targets = store.all_targets();
  const std::map<std::string, fleet::Config> configs = read_configs(store);
  Json overview =
      Json::object({{"nodes", Json::list()}, {"targets", Json::list()}, {"problems", Json::list()}});
  for (const auto& [id, node] : nodes) {
    overview.at("nodes").push(
        describe_node(node, all_targets, configs.contains(id) ? &configs.at(id) : nullptr));
  }
  for (const auto& [topology, targets] : all_targets) {
    for (const fleet::Target& target : targets.all)
      overview.at("targets").push(describe_target(store, topology, target, configs));
    for (const std::string& problem : targets.problems) overview.at("problems").push(problem);
  }
  return overview;
}

std::vector<std::string> troubles_of(const Json& topology) {
  std::vector<std::string> troubles;
  if (topology.has("error")) troubles.push_back(topology["error"].text());
  if (topology["state"].text() == "pending") {
    troubles.push_back(fmt::format("has not taken up version {} yet", topology["desired"].integer()));
  }
  for (const char* section : {"sinks", "channels", "sources"})
    add_component_troubles(topology, section, troubles);
  const Json& recent = topology["recent"];
  for (const auto& [counter, words] :
       {std::pair{"dropped", "dropped"}, {"dead_lettered", "made dead letters of"}}) {
    if (recent[counter].integer() > 0) {
      troubles.push_back(
          fmt::format("has just {} {}", words, console::counted(recent[counter].integer(), "event")));
    }
  }
  if (recent["queued"].integer() >= kGrowingBacklog) troubles.emplace_back("its backlog is growing");
  for (const std::string& other : topology["also_matches"].texts()) {
    troubles.push_back(
        fmt::format("also matches the target {}; the older, {}, keeps it", other, topology["target"].text()));
  }
  return troubles;
}

std::vector<std::string> general_troubles(const Json& node) {
  std::vector<std::string> troubles;
  if (node.has("problem")) troubles.push_back(node["problem"].text());
  for (const char* part : {"dead_letters", "deleted_files", "positions", "reserve"}) {
    if (node[part].has("trouble")) troubles.push_back(node[part]["trouble"].text());
  }
  return troubles;
}

std::vector<std::string> troubles_of(const NodeReport& node) {
  if (!node.is_serving() || !node.is_current) return {};
  std::vector<std::string> troubles = general_troubles(node.status);
  for (const auto& [name, topology, location] : node.status["topologies"].members()) {
    std::vector<std::string> own = troubles_of(topology);
    if (topology["state"].text() == "rejected" && topology.has("error")) {
      own.front() = fmt::format("rejected version {}: {}", topology["desired"].text(), own.front());
    }
    for (const std::string& trouble : own) troubles.push_back(fmt::format("{}: {}", name, trouble));
  }
  return troubles;
}

}  // namespace rollway::model
