#pragma once

#include <cstdint>
#include <map>
#include <string>

namespace rollway {

// One topology's events since the node started. Between turns of the loop, with `queued` summed over
// its channels: in + copied = out + queued + filtered + dead_lettered + dropped.
struct EventCounters {
  uint64_t in = 0;  // also a backlog found on disk, and replayed dead letters
  uint64_t copied = 0;
  uint64_t out = 0;
  uint64_t filtered = 0;
  std::map<std::string, uint64_t> dead_lettered;  // by reason
  std::map<std::string, uint64_t> dropped;        // by reason
};

}  // namespace rollway
