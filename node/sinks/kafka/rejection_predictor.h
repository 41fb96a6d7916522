#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "node/sinks/kafka/produce_result.h"

namespace rollway::sinks::kafka {

// Tells which records a topic is about to refuse, from those that it has just refused.
//
// A request with one bad record must be sent twice, so a steady trickle of them would halve the rate. But a
// topic takes one range of timestamps, and either needs a key or does not. So a record that is at least as
// bad as one just refused need not be sent. What it has learnt lasts a second at most, and only while such
// records keep coming, so the broker is soon asked again and a change to the topic is noticed.
class RejectionPredictor {
 public:
  // `wall` is the time in milliseconds since 1970.
  void note_accepted(std::span<Record* const> records, int64_t wall_time);
  void note_rejected(std::span<Record* const> records, ProduceResult result, Instant at, int64_t wall_time);

  // Forgets what is out of date, and returns whether predict() may find anything.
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
