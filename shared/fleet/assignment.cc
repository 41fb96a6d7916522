#include "shared/fleet/assignment.h"

namespace rollway::fleet {
namespace {

bool is_in_force(const Assignment& entry, const Identity& node, const Targets& targets) {
  if (entry.is_pinned) return targets.owner(node) != nullptr;
  const Target* const target = targets.find(entry.target);
  return target != nullptr && target->rollout && target->rollout->id == entry.rollout &&
         targets.admits(*target, target->rollout->members, node);
}

// For a node that no target claims. A target that has never had a stable version says nothing about
// what nodes ran before it: they may have it from before ZooKeeper was wiped.
std::optional<Assignment> keep_or_drop(const Targets& targets, const Held& held) {
  if (!held.current) return std::nullopt;
  const Target* const target = targets.find(held.current->target);
  if (target == nullptr) return held.current;
  if (!held.current->rollout.empty()) return keep_or_drop(targets, {held.settled});
  return target->stable || target->is_withdrawn ? std::nullopt : held.current;
}

}  // namespace

std::optional<Assignment> assign(const Identity& node, const std::string& topology, const Targets& targets,
                                 const Config* config, const Held& held) {
  if (!targets.problems.empty()) return held.current;
  std::optional<Assignment> entry = config == nullptr ? held.current : std::nullopt;
  if (config != nullptr && config->contains(topology)) entry = config->at(topology);
  if (entry && is_in_force(*entry, node, targets)) {
    entry->before = {};
    return entry;
  }
  if (const Target* const owner = targets.owner(node)) return Assignment{owner->stable, owner->name};
  return keep_or_drop(targets, held);
}

}  // namespace rollway::fleet
