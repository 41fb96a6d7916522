#pragma once

#include <deque>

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
  struct Sample {
    Instant time;
    Json events;  // by topology
  };
  std::deque<Sample> samples_;
};

}  // namespace rollway::fleet
