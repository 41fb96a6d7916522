#pragma once

#include <map>
#include <optional>
#include <string>

#include "node/sources/kafka/fetched.h"
#include "shared/codec/json_reader.h"
#include "shared/event/batch.h"
#include "shared/event/field_path.h"
#include "shared/json/json.h"

namespace rollway::sources::kafka {

// Makes events of records, as a kafka source's options say.
class RecordDecoder {
 public:
  explicit RecordDecoder(const Json& options);

  Event decode(const FetchedRecord& record, Arena& arena);
  // How many values were not in the codec's format, and became bodies as they were.
  uint64_t undecoded() const { return undecoded_; }

 private:
  Event decode_value(std::string_view value, Arena& arena);

  const std::string codec_;
  const std::optional<FieldPath> topic_;
  const std::optional<FieldPath> partition_;
  const std::optional<FieldPath> offset_;
  const std::optional<FieldPath> timestamp_;
  const std::optional<FieldPath> key_;
  std::map<std::string, FieldPath, std::less<>> headers_;
  codec::JsonReader json_;
  uint64_t undecoded_ = 0;
};

}  // namespace rollway::sources::kafka
