#include "controller/commands/rollout/waves.h"

#include <algorithm>

namespace rollway::commands {
namespace {

constexpr size_t kGrowth = 4;

// Lower is better.
int rank_as_canary(const model::NodeReport& node, const std::string& topology) {
  const Json& status = node.topology(topology);
  const auto& sinks = status["sinks"].members();
  if (!node.is_current) return 4;
  if (std::any_of(sinks.begin(), sinks.end(),
                  [](const JsonMember& sink) { return sink.value.has("trouble"); })) {
    return 3;
  }
  if (status["recent"]["out"].integer() > 0) return 0;
  return status["events"]["out"].integer() > 0 ? 1 : 2;
}

}  // namespace

size_t wave_size(const fleet::RolloutPolicy& policy, size_t passed, size_t members) {
  if (policy.all_at_once) return members;
  if (passed == 0 && policy.canaries > 0) return policy.canaries;
  if (policy.batch == 0) return std::max<size_t>(1, passed) * kGrowth;
  return policy.batch_is_percent ? std::max<size_t>(1, members * policy.batch / 100) : policy.batch;
}

std::vector<std::string> choose_wave(std::vector<std::string> untouched, size_t size,
                                     const model::Nodes& nodes, const std::string& topology) {
  if (untouched.size() <= size) return untouched;
  std::stable_sort(untouched.begin(), untouched.end(), [&](const std::string& a, const std::string& b) {
    return rank_as_canary(nodes.at(a), topology) < rank_as_canary(nodes.at(b), topology);
  });
  untouched.resize(size);
  return untouched;
}

}  // namespace rollway::commands
