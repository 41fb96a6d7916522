#include "controller/commands/admin/commands.h"
#include "controller/console/output.h"
#include "controller/model/nodes/configs.h"
#include "controller/model/plan/compatibility.h"
#include "controller/model/rollout/convergence.h"
#include "controller/model/versions/version_store.h"

namespace rollway::fleet {
namespace {

using enum zk::Operation::Kind;

int run_pin(Call& call) {
  const std::string& id = call.operands[0];
  const VersionName name = VersionName::parse(call.operands[1]);
  if (name.version == 0) throw UsageError("name the version to pin, as in {}@3", name.topology);
  Store& store = call.store();
  Survey survey(store);
  const NodeReport node = find_node(survey.refresh(), id);
  const Edition edition = find_edition(store, name);
  const Targets targets = store.targets(name.topology);
  const Target* const owner = targets.owner(node.identity);
  if (owner == nullptr) {
    throw Error(
        "no target of {0} has {1}, so it has nothing to be held back from; use rollwayctl rollout {0} "
        "--target NEW --nodes {1}",
        name.topology, id);
  }
  const Remarks obstacles = find_obstacles(load_version(store, name.topology, edition), {{id, node}}, {id});
  if (!obstacles.empty()) throw Error("{} cannot run {}: {}", id, call.operands[1], obstacles.begin()->first);
  const auto pin = [&](const std::string&, Config& config) {
    config[name.topology] = {edition, owner->name, "", true};
  };
  if (!edit_configs(store, {id}, pin,
                    zk::Operation{kCheck, layout::version(name.topology, edition.version)})) {
    throw Error("{} has just been pruned", call.operands[1]);
  }
  call.say(fmt::format("pinned {} at {}{}", id, version_name(name.topology, edition.version),
                       node.live ? "" : "; it is offline, and will take that up on its return"));
  const auto problems = await_settled(store, survey, name.topology, {id}, call.duration("timeout", 60s));
  for (const std::string& problem : problems) call.say(problem);
  call.answer(Json::object(
      {{"node", id}, {"topology", name.topology}, {"version", edition.version}, {"problems", problems}}));
  return problems.empty() ? kDone : kRefused;
}

int run_unpin(Call& call) {
  const std::string& id = call.operands[0];
  const std::string only = call.operands.size() > 1 ? VersionName::parse(call.operands[1]).topology : "";
  Survey survey(call.store());
  const NodeReport node = find_node(survey.refresh(), id);
  std::set<std::string> freed;
  // The node keeps a pin whose record was lost, until there is a record without it.
  for (const JsonMember& topology : node.status["topologies"].members()) {
    if (topology.value["pinned"].flag() && (only.empty() || only == topology.key)) freed.insert(topology.key);
  }
  edit_configs(call.store(), {id}, [&](const std::string&, Config& config) {
    std::erase_if(config, [&](const auto& entry) {
      const bool goes = entry.second.is_pinned && (only.empty() || only == entry.first);
      if (goes) freed.insert(entry.first);
      return goes;
    });
  });
  std::vector<std::string> problems;
  for (const std::string& topology : freed) {
    call.say(fmt::format("unpinned {} on {}", topology, id));
    for (std::string& problem :
         await_settled(call.store(), survey, topology, {id}, call.duration("timeout", 60s))) {
      call.say(problems.emplace_back(std::move(problem)));
    }
  }
  if (freed.empty()) call.say(id + " has no such pin");
  call.answer(Json::object(
      {{"node", id}, {"unpinned", std::vector(freed.begin(), freed.end())}, {"problems", problems}}));
  return problems.empty() ? kDone : kRefused;
}

// It fails as a whole if the node has come back, since its folder then is not empty.
bool forget(Store& store, const std::string& id) {
  zk::Transaction steps;
  for (const std::string& path : {layout::config(id), layout::status(id), layout::node(id)}) {
    if (const zk::ZnodePtr znode = store.client.read(path)) steps.push_back({kRemove, path, znode->version});
  }
  return store.client.commit(std::move(steps));
}

std::vector<std::string> choose_forgotten(Call& call, const Nodes& nodes) {
  if (call.operands.empty() != call.has("older-than"))
    throw UsageError("give either node ids or --older-than TIME");
  for (const std::string& id : call.operands) {
    if (find_node(nodes, id).live) throw Error("{} is live; stop it before forgetting it", id);
  }
  if (!call.operands.empty()) return call.operands;
  const int64_t horizon = epoch_millis() - call.duration("older-than", 0ms).count();
  std::vector<std::string> ids;
  for (const auto& [id, node] : nodes) {
    if (!node.live && node.heard_at <= horizon) ids.push_back(id);
  }
  return ids;
}

int run_forget(Call& call) {
  Store& store = call.store();
  Survey survey(store);
  std::vector<std::string> ids = choose_forgotten(call, survey.refresh());
  if (!call.has("dry-run")) std::erase_if(ids, [&](const std::string& id) { return !forget(store, id); });
  if (!call.has("dry-run") && call.has("older-than")) {
    // An ephemeral node removes its own records, but may not remove its config.
    const Nodes& known = survey.refresh();
    for (const auto& [id, config] : read_configs(store)) {
      if (config.empty() && !known.contains(id)) forget(store, id);
    }
  }
  call.say(ids.empty() ? "no node to forget"
                       : (call.has("dry-run") ? "would forget " : "forgot ") + some_of(ids));
  call.answer(Json::object({{"forgotten", ids}}));
  return kDone;
}

}  // namespace

std::vector<Command> node_commands() {
  const Flag timeout{"timeout", "TIME", "How long to wait for the node (60s)."};
  return {
      {"pin",
       "NODE NAME@VERSION",
       "Hold one node at a version that rollouts leave alone.",
       {timeout},
       {"pin web-1 web@3"},
       run_pin},
      {"unpin",
       "NODE [NAME]",
       "Return a node to the stable version, of one topology or of all.",
       {timeout},
       {"unpin web-1"},
       run_unpin},
      {"forget",
       "[NODE...]",
       "Remove the records of nodes that are offline.",
       {{"older-than", "TIME", "All that have not been heard for this long."},
        {"dry-run", "", "Only say which."}},
       {"forget web-7", "forget --older-than 7d"},
       run_forget},
  };
}

}  // namespace rollway::fleet
