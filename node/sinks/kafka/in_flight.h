#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "node/runtime/delivery_outcome.h"

namespace rollway::sinks::kafka {

struct InFlightDelivery;
struct Topic;

struct Header {
  std::string_view name;
  std::string_view value;
};

// The parts of a record besides its value. Most records have none.
struct RecordAttributes {
  std::string_view key;    // none if its data() is null
  int32_t partition = -1;  // -1 leaves the choice to the partitioner
  int64_t timestamp = 0;   // 0 for the time of sending
  std::span<const Header> headers;
};

// One event on its way to Kafka. librdkafka points at it, and at its bytes, until its delivery report.
struct Record {
  bool has_key() const { return attributes != nullptr && attributes->key.data() != nullptr; }

  InFlightDelivery* delivery = nullptr;
  Topic* topic = nullptr;  // null once the record is finished
  std::string_view value;
  const RecordAttributes* attributes = nullptr;
};

// A delivery's records, one for each event and in the same order, with the memory that they view.
// The sink and the producer share it, because librdkafka may hold records that the sink has recalled.
struct InFlightDelivery {
  explicit InFlightDelivery(Delivery delivery)
      : outcome(std::move(delivery)), records(batch().events.size()), unfinished(records.size()) {}

  const Batch& batch() const { return *outcome.batch(); }
  bool is_abandoned() const { return on_done == nullptr; }

  // A finished record is not sent again. It counts as delivered, unless `outcome` says otherwise.
  void finish(Record& record) {
    record.topic = nullptr;
    --unfinished;
  }
  void reject(Record& record, const RejectionCause& cause) {
    outcome.reject(&record - records.data(), cause);
    finish(record);
  }
  // Marks the unfinished records as unsent. The producer then stops retrying them.
  void abandon() {
    on_done = nullptr;
    for (size_t i = 0; i < records.size(); ++i) {
      if (records[i].topic != nullptr) outcome.mark_unsent(i);
    }
  }

  DeliveryOutcome outcome;
  Arena arena;
  std::vector<Record> records;
  size_t unfinished;
  uint64_t serial = 0;  // its place in the producer's order
  const Instant started = now();
  // Why some of its records are being retried.
  std::optional<std::string> retry_reason;
  // Runs when all records are finished.
  Callback on_done;
};

}  // namespace rollway::sinks::kafka
