#include "controller/model/rollout/convergence.h"

#include "controller/console/output.h"
#include "controller/model/nodes/configs.h"
#include "controller/model/rollout/lock.h"
#include "shared/base/units.h"
#include "shared/fleet/assignment.h"

namespace rollway::model {
namespace {

// Whether the node has acted on `wanted`, with whatever result.
bool has_answered(const Json& status, const std::optional<fleet::Assignment>& wanted,
                  const fleet::Targets& targets) {
  if (wanted)
    return status["desired"].integer() == wanted->version.number && status["state"].text() != "pending";
  if (!status.has("desired")) return true;
  // After a failed first rollout, a node returns to what it ran before ZooKeeper was wiped.
  const fleet::Target* const target = targets.find(status["target"].text());
  return target == nullptr ||
         (!target->stable && !target->is_withdrawn && status["desired"] != target->last["version"]);
}

}  // namespace

std::vector<std::string> await_convergence(fleet::Store& store, NodeWatcher& watcher,
                                           const std::string& topology, const std::vector<std::string>& ids,
                                           Millis limit) {
  const std::map<std::string, fleet::Config> configs = read_configs(store);
  for (const Instant start = now();;) {
    const uint64_t seen = store.client.changes();
    const fleet::Targets targets = store.targets(topology);
    const Nodes& nodes = watcher.refresh();
    std::vector<std::string> problems;
    std::vector<std::string> late;
    for (const std::string& id : ids) {
      if (!nodes.contains(id) || !nodes.at(id).is_serving()) continue;
      const NodeReport& node = nodes.at(id);
      const Json& status = node.topology(topology);
      const auto wanted = fleet::assign(node.identity, topology, targets,
                                        configs.contains(id) ? &configs.at(id) : nullptr, {});
      if (!node.is_current || !has_answered(status, wanted, targets)) {
        late.push_back(id);
      } else if (status["state"].text() == "rejected") {
        problems.push_back(fmt::format("{} rejected {}: {}", id,
                                       console::version_name(topology, status["desired"].integer()),
                                       status["error"].text()));
      }
    }
    if (late.empty()) return problems;
    if (since(start) >= limit || console::was_interrupted()) {
      problems.push_back(fmt::format("no answer within {} from {}; they will follow when they can",
                                     format_duration(since(start)), console::some_of(late)));
      return problems;
    }
    watcher.wait(seen);
  }
}

void clear_rollout(fleet::Store& store, const std::string& topology, const fleet::Rollout& ended) {
  remove_entries(store, topology, [&](const fleet::Assignment& entry) { return entry.rollout == ended.id; });
  break_lock(store, topology, ended);
}

}  // namespace rollway::model
