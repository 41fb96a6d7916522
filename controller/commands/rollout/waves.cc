#include "controller/commands/rollout/waves.h"

#include <algorithm>

namespace rollway::commands {
namespace {

constexpr size_t kGrowth = 4;

// Lower is better.
int rank_as_canary(const model::NodeReport& node, const std::string& topology) {
  const status::Topology& status = node.topology(topology);
  if (!node.is_current) return 4;
  if (std::ranges::any_of(status.sinks, [](const auto& sink) { return sink.second.trouble.has_value(); }))
    return 3;
  if (status.recent && status.recent->out > 0) return 0;
  return status.events.out > 0 ? 1 : 2;
}

}  // namespace

size_t wave_size(const fleet::RolloutPolicy& policy, size_t passed, size_t members) {
  if (policy.all_at_once) return members;
  if (passed == 0 && policy.canaries > 0) return policy.canaries;
  if (policy.batch == 0) return std::max<size_t>(1, passed) * kGrowth;
  return policy.batch_is_percent ? std::max<size_t>(1, members * policy.batch / 100) : policy.batch;
}

std::vector<std::string> choose_wave(std::vector<std::string> remaining, size_t size,
                                     const model::Nodes& nodes, const std::string& topology) {
  if (remaining.size() <= size) return remaining;
  std::ranges::stable_sort(remaining, {},
                           [&](const auto& id) { return rank_as_canary(nodes.at(id), topology); });
  remaining.resize(size);
  return remaining;
}

}  // namespace rollway::commands
