#include "controller/commands/admin/commands.h"
#include "controller/console/output.h"
#include "controller/model/nodes/configs.h"
#include "controller/model/plan/compatibility.h"
#include "controller/model/rollout/convergence.h"
#include "controller/model/versions/version_store.h"

namespace rollway::commands {
namespace {

using enum zookeeper::Operation::Kind;

int run_pin(console::Call& call) {
  const std::string& id = call.operands[0];
  const model::VersionName name = model::VersionName::parse(call.operands[1]);
  if (name.version == 0) throw UsageError("name the version to pin, as in {}@3", name.topology);
  fleet::Store& store = call.store();
  model::NodeWatcher watcher(store);
  const model::NodeReport node = model::find_node(watcher.refresh(), id);
  const fleet::VersionRef version = model::find_version(store, name);
  const fleet::Targets targets = store.targets(name.topology);
  const fleet::Target* const owner = targets.owner(node.identity);
  if (owner == nullptr) {
    throw Error(
        "no target of {0} has {1}, so it has nothing to be held back from; use rollwayctl rollout {0} "
        "--target NEW --nodes {1}",
        name.topology, id);
  }
  const model::NodeMessages obstacles =
      model::check_compatibility(model::load_version(store, name.topology, version), {{id, node}}, {id});
  if (!obstacles.empty()) throw Error("{} cannot run {}: {}", id, call.operands[1], obstacles.begin()->first);
  const auto pin = [&](const std::string&, fleet::Config& config) {
    config[name.topology] = {version, owner->name, "", true};
  };
  if (!model::edit_configs(
          store, {id}, pin,
          zookeeper::Operation{kCheck, fleet::layout::version(name.topology, version.number)})) {
    throw Error("{} has just been pruned", call.operands[1]);
  }
  call.say(fmt::format("pinned {} at {}{}", id, console::version_name(name.topology, version.number),
                       node.live ? "" : "; it is offline, and will take that up on its return"));
  const auto problems =
      model::await_convergence(store, watcher, name.topology, {id}, call.duration("timeout", 60s));
  for (const std::string& problem : problems) call.say(problem);
  call.answer(Json::object(
      {{"node", id}, {"topology", name.topology}, {"version", version.number}, {"problems", problems}}));
  return problems.empty() ? console::kDone : console::kRefused;
}

int run_unpin(console::Call& call) {
  const std::string& id = call.operands[0];
  const std::string only =
      call.operands.size() > 1 ? model::VersionName::parse(call.operands[1]).topology : "";
  model::NodeWatcher watcher(call.store());
  const model::NodeReport node = model::find_node(watcher.refresh(), id);
  std::set<std::string> freed;
  // The node keeps a pin whose record was lost, until there is a record without it.
  for (const JsonMember& topology : node.status["topologies"].members()) {
    if (topology.value["pinned"].flag() && (only.empty() || only == topology.key)) freed.insert(topology.key);
  }
  model::edit_configs(call.store(), {id}, [&](const std::string&, fleet::Config& config) {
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
         model::await_convergence(call.store(), watcher, topology, {id}, call.duration("timeout", 60s))) {
      call.say(problems.emplace_back(std::move(problem)));
    }
  }
  if (freed.empty()) call.say(id + " has no such pin");
  call.answer(Json::object(
      {{"node", id}, {"unpinned", std::vector(freed.begin(), freed.end())}, {"problems", problems}}));
  return problems.empty() ? console::kDone : console::kRefused;
}

// It fails as a whole if the node has come back, since its folder then is not empty.
bool forget(fleet::Store& store, const std::string& id) {
  zookeeper::Transaction steps;
  for (const std::string& path :
       {fleet::layout::config(id), fleet::layout::status(id), fleet::layout::node(id)}) {
    if (const zookeeper::ZnodePtr znode = store.client.read(path))
      steps.push_back({kRemove, path, znode->version});
  }
  return store.client.commit(std::move(steps));
}

std::vector<std::string> choose_forgotten(console::Call& call, const model::Nodes& nodes) {
  if (call.operands.empty() != call.has("older-than"))
    throw UsageError("give either node ids or --older-than TIME");
  for (const std::string& id : call.operands) {
    if (model::find_node(nodes, id).live) throw Error("{} is live; stop it before forgetting it", id);
  }
  if (!call.operands.empty()) return call.operands;
  const int64_t horizon = epoch_millis() - call.duration("older-than", 0ms).count();
  std::vector<std::string> ids;
  for (const auto& [id, node] : nodes) {
    if (!node.live && node.heard_at <= horizon) ids.push_back(id);
  }
  return ids;
}

int run_forget(console::Call& call) {
  fleet::Store& store = call.store();
  model::NodeWatcher watcher(store);
  std::vector<std::string> ids = choose_forgotten(call, watcher.refresh());
  if (!call.has("dry-run")) std::erase_if(ids, [&](const std::string& id) { return !forget(store, id); });
  if (!call.has("dry-run") && call.has("older-than")) {
    // An ephemeral node removes its own records, but may not remove its config.
    const model::Nodes& known = watcher.refresh();
    for (const auto& [id, config] : model::read_configs(store)) {
      if (config.empty() && !known.contains(id)) forget(store, id);
    }
  }
  call.say(ids.empty() ? "no node to forget"
                       : (call.has("dry-run") ? "would forget " : "forgot ") + console::some_of(ids));
  call.answer(Json::object({{"forgotten", ids}}));
  return console::kDone;
}

}  // namespace

std::vector<console::Command> node_commands() {
  const console::Flag timeout{"timeout", "TIME", "How long to wait for the node (60s)."};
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

}  // namespace rollway::commands
