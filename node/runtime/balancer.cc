#include "node/runtime/balancer.h"

#include <algorithm>

namespace rollway {

std::optional<size_t> Balancer::choose(std::span<const Member> members) const {
  const bool has_healthy = std::ranges::any_of(members, &Member::is_healthy);
  std::optional<size_t> chosen;
  size_t seen = 0;
  for (size_t step = 0; step < members.size(); ++step) {
    const size_t i = strategy_ == Strategy::kFailover ? step : (next_ + step) % members.size();
    if (has_healthy && !members[i].is_healthy) continue;
    if (!members[i].is_ready) {
      if (strategy_ == Strategy::kFailover && has_healthy) return std::nullopt;
    } else if (strategy_ == Strategy::kRandom) {
      if (random_() % ++seen == 0) chosen = i;
    } else if (strategy_ == Strategy::kLeastLoaded) {
      if (!chosen || members[i].load < members[*chosen].load) chosen = i;
    } else {
      return i;
    }
  }
  return chosen;
}

}  // namespace rollway
