#pragma once

#include <map>
#include <span>

#include "node/protocols/kafka/header.h"
#include "shared/catalog/sources/kafka.h"
#include "shared/codec/json_reader.h"
#include "shared/event/batch.h"
#include "shared/event/field_path.h"

namespace rollway::sources::kafka {

// Views librdkafka's memory, which lasts only until the next record is fetched.
struct FetchedRecord {
  std::string_view topic;
  int32_t partition;
  int64_t offset;
  int64_t timestamp;     // negative if it has none
  std::string_view key;  // none if its data() is null
  std::string_view value;
  std::span<const protocols::kafka::Header> headers;
};

// Turns records into events, as a kafka source's options say.
class RecordDecoder {
 public:
  explicit RecordDecoder(const catalog::sources::KafkaOptions& options);

  Event decode(const FetchedRecord& record, Arena& arena);
  // How many values were not in the codec's format, and became bodies unchanged.
  uint64_t undecoded() const { return undecoded_; }

 private:
  Event decode_value(std::string_view value, Arena& arena);

  const catalog::KafkaCodec codec_;
  const std::optional<FieldPath> topic_;
  const std::optional<FieldPath> partition_;
  const std::optional<FieldPath> offset_;
  const std::optional<FieldPath> timestamp_;
  const std::optional<FieldPath> key_;
  const std::map<std::string, FieldPath, std::less<>> headers_;
  codec::JsonReader json_;
  uint64_t undecoded_ = 0;
};

}  // namespace rollway::sources::kafka
