#include <set>

#include "controller/commands/admin/commands.h"
#include "controller/console/output.h"
#include "controller/model/nodes/configs.h"
#include "controller/model/nodes/node_watcher.h"
#include "controller/model/rollout/lock.h"
#include "controller/model/rollout/transitions.h"
#include "controller/model/versions/version_store.h"

namespace rollway::fleet {
namespace {

using enum zk::Operation::Kind;

constexpr size_t kHistoryKept = 1000;
// Parts that no version refers to may be those of a publish under way.
constexpr Millis kUploadTime = 10min;

// `guards` gets the steps that fail if a target has changed since.
std::set<int64_t> versions_in_use(Store& store, const std::string& topology, const Nodes& nodes,
                                  zk::Transaction& guards) {
  const Targets targets = store.targets(topology);
  if (!targets.problems.empty())
    throw Error("cannot tell which versions are in use: {}", targets.problems.front());
  std::set<int64_t> used;
  for (const Target& target : targets.all) {
    guards.push_back({kCheck, layout::target(topology, target.name), *target.revision});
    used.insert(target.stable.version);
    if (target.rollout) used.insert(target.rollout->edition.version);
    const std::vector<Edition> ways = ways_back(target, numbers_in(store, layout::versions(topology)));
    if (!ways.empty()) used.insert(ways.back().version);
  }
  for (const auto& [id, config] : read_configs(store)) {
    if (config.contains(topology)) used.insert(config.at(topology).edition.version);
  }
  for (const auto& [id, node] : nodes) {
    for (const char* key : {"running", "desired"}) used.insert(node.topology(topology)[key].integer());
  }
  return used;
}

void remove_leftovers(Store& store, const std::string& topology, const std::set<std::string>& pruned_hashes) {
  zk::Transaction removals;
  std::set<std::string> kept_hashes;
  const std::vector<std::string> parts = store.client.list(layout::parts(topology));
  for (const int64_t version :
       parts.empty() ? std::vector<int64_t>() : numbers_in(store, layout::versions(topology))) {
    kept_hashes.insert(store.version(topology, version)["hash"].text());
  }
  for (const std::string& name : parts) {
    const std::string hash = name.substr(0, name.find('-'));
    if (kept_hashes.contains(hash)) continue;
    const std::string path = layout::parts(topology) + "/" + name;
    const zk::ZnodePtr part = store.client.read_once({path}).front();
    if (part && (pruned_hashes.contains(hash) || epoch_millis() - part->changed_at > kUploadTime.count())) {
      removals.push_back({kRemove, path, part->version});
    }
  }
  for (const std::string& target : store.client.list(layout::targets(topology))) {
    const std::vector<int64_t> entries = numbers_in(store, layout::history(topology, target));
    for (size_t i = 0; i + kHistoryKept < entries.size(); ++i) {
      removals.push_back({kRemove, fmt::format("{}/{}", layout::history(topology, target), entries[i])});
    }
  }
  for (zk::Transaction& portion : in_portions(std::move(removals))) store.client.commit(std::move(portion));
}

std::vector<int64_t> prune(Call& call, Survey& survey, const std::string& topology, size_t keep) {
  Store& store = call.store();
  TopologyLock lock(store, topology, "", 0ms);
  zk::Transaction guards;
  const std::set<int64_t> used = versions_in_use(store, topology, survey.refresh(), guards);
  std::vector<int64_t> versions = numbers_in(store, layout::versions(topology));
  versions.resize(versions.size() - std::min(keep, versions.size()));
  std::erase_if(versions, [&](int64_t version) { return used.contains(version); });
  if (!call.has("dry-run")) {
    std::set<std::string> hashes;
    zk::Transaction removals;
    for (const int64_t version : versions) {
      removals.push_back({kRemove, layout::version(topology, version)});
      hashes.insert(readable_record(store.client.read_once({removals.back().path}).front())["hash"].text());
    }
    for (zk::Transaction& portion : in_portions(std::move(removals))) {
      portion.insert(portion.begin(), guards.begin(), guards.end());
      if (!store.client.commit(std::move(portion)))
        throw Error("{} has changed meanwhile; try again", topology);
    }
    remove_leftovers(store, topology, hashes);
  }
  lock.release();
  return versions;
}

int run_prune(Call& call) {
  const int64_t keep = call.number("keep", 10, 1);
  for (const std::string& name : call.operands) require_topology(call.store(), name);
  Survey survey(call.store());
  Json pruned = Json::object();
  for (const std::string& name :
       call.operands.empty() ? call.store().client.list(layout::kTopologies) : call.operands) {
    std::vector<std::string> numbers;
    Json& list = pruned.set(name, Json::list());
    for (const int64_t version : prune(call, survey, name, keep))
      numbers.push_back(list.push(version).text());
    const char* const verb = call.has("dry-run") ? "would prune" : "pruned";
    call.say(numbers.empty() ? name + ": nothing to prune"
                             : fmt::format("{}: {} {}", name, verb, some_of(numbers)));
  }
  call.answer(Json::object({{"pruned", pruned}}));
  return kDone;
}

}  // namespace

std::vector<Command> pruning_commands() {
  return {
      {"prune",
       "[NAME...]",
       "Remove old versions, but none that is in use or that a rollback would return to.",
       {{"keep", "N", "How many of the newest stay in any case (10)."}, {"dry-run", "", "Only say which."}},
       {"prune", "prune web --keep 3"},
       run_prune}};
}

}  // namespace rollway::fleet
