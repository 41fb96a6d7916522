#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "shared/catalog/sources/kafka.h"
#include "shared/codec/json_reader.h"
#include "shared/event/batch.h"
#include "shared/event/field_path.h"

struct rd_kafka_message_s;

namespace rollway::sources::kafka {

// Turns records into events, as a kafka source's options say.
class RecordDecoder {
 public:
  explicit RecordDecoder(const catalog::sources::KafkaOptions& options);

  Event decode(const rd_kafka_message_s& record, Arena& arena);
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
