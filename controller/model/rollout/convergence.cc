#include "controller/model/rollout/convergence.h"

#include "controller/console/command.h"
#include "controller/console/output.h"
#include "controller/model/nodes/configs.h"
#include "controller/model/rollout/lock.h"
#include "shared/base/units.h"
#include "shared/fleet/assignment.h"

namespace rollway::model {
namespace {

// Whether the node has acted on `wanted`, with whatever result.
bool has_answered(const status::Topology& status, const std::optional<fleet::Assignment>& wanted,
                  const fleet::Targets& targets) {
  if (wanted) return status.desired == wanted->version.number && status.state != status::State::kPending;
  if (status.desired == 0) return true;
  // After a failed first rollout, a node returns to what it ran before ZooKeeper was wiped.
  const fleet::Target* const target = targets.find(status.target.value_or(""));
  if (target == nullptr) return true;
  return !target->stable && !target->is_withdrawn &&
         (!target->last || status.desired != target->last->version);
}

}  // namespace

std::vector<std::string> await_convergence(fleet::Store& store, NodeWatcher& watcher,
                                           const std::string& topology, const std::vector<std::string>& ids,
                                           Millis limit) {
  const Configs configs = read_configs(store);
  for (const Instant start = now();;) {
    const uint64_t seen = store.client.changes();
    const fleet::Targets targets = store.targets(topology);
    const Nodes& nodes = watcher.refresh();
    std::vector<std::string> problems;
    std::vector<std::string> late;
    for (const std::string& id : ids) {
      if (!nodes.contains(id) || !nodes.at(id).is_serving()) continue;
      const NodeReport& node = nodes.at(id);
      const status::Topology& status = node.topology(topology);
      const auto wanted = fleet::assign(node.identity, topology, targets, configs.of(id), {});
      if (!node.is_current || !has_answered(status, wanted, targets)) {
        late.push_back(id);
      } else if (status.state == status::State::kRejected) {
        problems.push_back(fmt::format("{} rejected {}: {}", id,
                                       console::version_name(topology, status.desired),
                                       status.error.value_or("")));
      }
    }
    if (late.empty()) return problems;
    if (since(start) >= limit || console::was_interrupted()) {
      problems.push_back(fmt::format("no answer within {} from {}; they will apply the change when they can",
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
