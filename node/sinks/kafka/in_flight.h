#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "node/protocols/kafka/header.h"
#include "node/runtime/sink.h"

namespace rollway::sinks::kafka {

struct InFlightDelivery;
struct Topic;

// What most records lack.
struct RecordAttributes {
  std::string_view key;  // none if its data() is null
  int32_t partition = -1;
  int64_t timestamp = 0;
  std::span<const protocols::kafka::Header> headers;
};

// One event on its way to Kafka. librdkafka points at it, and at its bytes, until it reports.
struct Record {
  bool has_key() const { return attributes != nullptr && attributes->key.data() != nullptr; }

  InFlightDelivery* flight = nullptr;
  // Null once the record is delivered or refused.
  Topic* topic = nullptr;
  std::string_view value;
  const RecordAttributes* attributes = nullptr;
};

// Why events go to the dead letters.
struct Refusal {
  std::string reason;
  std::string detail;
  std::string awaits;

  auto operator<=>(const Refusal&) const = default;
};

// One delivery's records, one for each event and in their order, with the memory that they view.
struct InFlightDelivery {
  explicit InFlightDelivery(BatchPtr batch);

  void deliver(Record& record);
  void reject(Record& record, const Refusal& refusal);

  // The events that are neither delivered nor refused, or null.
  BatchPtr unsent() const;
  std::vector<Rejection> rejections() const;

  const BatchPtr batch;
  Arena arena;
  std::vector<Record> records;
  size_t open = 0;
  uint64_t serial = 0;
  Instant started = now();
  // Why some of its records are being tried again.
  std::string retry_reason;
  // Runs when none is open. Null once its sink has given it up, after which nothing of it is tried again.
  Callback on_done;

 private:
  std::map<Refusal, std::vector<Event>> rejected_;
};

}  // namespace rollway::sinks::kafka
