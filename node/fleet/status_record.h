#pragma once

#include <array>
#include <deque>
#include <map>
#include <string>

#include "shared/base/time.h"
#include "shared/json/json.h"

namespace rollway::fleet {

// Leaves details out, the least needed first, until the status takes at most `limit` bytes, and then
// marks it "cut". Versions, states, troubles and counters go last: first those of calm topologies, and last
// those of one that a rollout is trying.
Json fit_status(Json status, size_t limit);

// Adds "recent" to each topology of successive statuses: what its counters did in the last few seconds.
class RecentEvents {
 public:
  void annotate(Json& status, Instant time);

 private:
  static constexpr std::array kCounters{"in", "out", "queued", "dead_lettered", "dropped"};
  using Counts = std::array<int64_t, kCounters.size()>;

  struct Sample {
    Instant time;
    std::map<std::string, Counts> counts;  // by topology
  };
  std::deque<Sample> samples_;
};

}  // namespace rollway::fleet
