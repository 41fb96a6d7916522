#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "node/sinks/kafka/produce_result.h"

namespace rollway::sinks::kafka {

// Predicts which records a topic will reject, from those that it has just rejected.
//
// A request with one bad record must be sent twice, so a steady trickle of them would halve the throughput.
// But a topic accepts one range of timestamps, and either needs a key or does not. So a record that is at
// least as bad as a rejected one need not be sent. The rules last a second at most, and only while such
// records keep coming, so a change to the topic's settings is soon noticed.
class RejectionPredictor {
 public:
  // `wall_time` is in milliseconds since 1970.
  void note_accepted(std::span<Record* const> records, int64_t wall_time);
  void note_rejected(std::span<Record* const> records, ProduceResult result, Instant at, int64_t wall_time);

  // Drops expired rules, and returns whether any are left for predict().
  bool refresh(Instant at);
  std::optional<ProduceResult> predict(const Record& record, Instant at);

 private:
  struct Rules {
    int64_t too_old = 0;          // timestamps up to this one
    int64_t too_new = INT64_MAX;  // timestamps from this one on
    bool needs_key = false;
    Instant learned_at;
    Instant used_at;
  };

  std::optional<int64_t> accepted_timestamp_;
  bool has_accepted_keyless_ = false;
  std::optional<Rules> rules_;
};

}  // namespace rollway::sinks::kafka
