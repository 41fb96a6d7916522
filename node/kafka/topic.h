#pragma once

#include <cstddef>
#include <cstdint>
#include <set>
#include <string>
#include <tuple>

#include "node/kafka/flight.h"

struct rd_kafka_topic_s;

namespace rollway::kafka {

// What a producer knows of one topic.
//
// Records normally go straight to librdkafka. Those that it hands back for another try wait in `backlog`,
// with all newer ones behind them. A broker refuses a whole request for one bad record, so after such a
// refusal the topic sends one ever smaller `window` of bytes at a time, until the record fails alone.
struct Topic {
  struct OldestFirst {
    bool operator()(const Record* a, const Record* b) const {
      return std::tie(a->flight->serial, a) < std::tie(b->flight->serial, b);
    }
  };

  bool is_flowing() const { return backlog.empty() && window == 0; }

  std::string name;
  size_t outstanding = 0;  // records that librdkafka holds
  std::set<Record*, OldestFirst> backlog;
  Instant retry_at;
  size_t window = 0;   // 0 for no limit
  size_t ceiling = 0;  // the smallest request that the broker has lately found too large, or 0
  Instant narrowed_at;

  // The client's own.
  rd_kafka_topic_s* handle = nullptr;
  int32_t partition = -1;
  size_t partition_bytes = 0;
  Instant partition_chosen_at;
};

}  // namespace rollway::kafka
