#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <tuple>
#include <vector>

#include "node/sinks/kafka/rejection_predictor.h"

struct rd_kafka_topic_s;

namespace rollway::sinks::kafka {

// What a producer knows of one topic.
//
// Records normally go straight to librdkafka. Those that it hands back for another try wait in `backlog`,
// with all newer ones behind them. While the topic has a `block`, its records go to the dead letters.
struct Topic {
  struct OldestFirst {
    bool operator()(const Record* a, const Record* b) const {
      return std::tie(a->flight->serial, a) < std::tie(b->flight->serial, b);
    }
  };

  // TopicTable's.
  enum class State {
    kNew,  // librdkafka has not heard of it
    kAwaitingResult,
    kRejected,
    kExists,
  };

  struct Block {
    ProduceResult result;
    std::string why;
    Instant until;  // the earliest that it may be lifted
  };

  bool is_flowing() const { return backlog.empty() && window == 0; }

  void note_delivered();
  // A block that follows another with no delivery between them lasts twice as long.
  void start_block(ProduceResult result, std::string why);

  // An unpatched librdkafka fails a whole request for one bad record. After that the topic sends one ever
  // smaller `window` of bytes at a time, until the record fails alone.
  void halve_send_limit(std::span<Record* const> records, ProduceResult result);
  // Takes from the backlog what fits the window.
  std::vector<Record*> take_sendable();

  std::string name;
  State state = State::kNew;
  // Whether a template named it, so that other topics' events may wait behind its own.
  bool shares_channel = false;

  size_t outstanding = 0;  // records that librdkafka holds
  Instant progressed_at;   // when it last began to hold some, or reported on some
  std::set<Record*, OldestFirst> backlog;
  Instant retry_at;
  // The first kTopicError since the last delivery.
  std::optional<Instant> failing_since;

  std::optional<Block> block;
  Millis block_backoff{0};
  // Records that went to the dead letters while librdkafka held them, and the flights that own their bytes.
  size_t timed_out = 0;
  std::vector<std::shared_ptr<InFlightDelivery>> timed_out_deliveries;
  // Made by the first refused record.
  std::unique_ptr<RejectionPredictor> predictor;

  size_t window = 0;   // 0 for no limit
  size_t ceiling = 0;  // the smallest request that the broker has lately found too large, or 0
  Instant halved_at;

  // The client's own.
  rd_kafka_topic_s* handle = nullptr;
  int32_t partition = -1;
  size_t partition_bytes = 0;
  Instant partition_chosen_at;
};

}  // namespace rollway::sinks::kafka
