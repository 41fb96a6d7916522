#pragma once

#include "shared/event/batch.h"

// A body that `parse_json` has turned into fields stays for the `raw` codec, and the `json` codec leaves it
// out. The mark is a field under `@metadata`, so it passes through queues and `relay` with the event.
namespace rollway {

constexpr std::string_view kMetadata = "@metadata";
constexpr std::string_view kParsedBody = "parsed_body";

inline const Value* find_metadata(Value fields, std::string_view key) {
  const Value* metadata = fields.find(kMetadata);
  return metadata != nullptr ? metadata->find(key) : nullptr;
}

inline Value with_metadata(Value fields, std::string_view key, Value value, Arena& arena) {
  const Value* metadata = fields.find(kMetadata);
  return fields.with(kMetadata, (metadata != nullptr ? *metadata : Value()).with(key, value, arena), arena);
}

inline Value without_metadata(Value fields, std::string_view key, Arena& arena) {
  if (find_metadata(fields, key) == nullptr) return fields;
  const Value rest = fields.find(kMetadata)->without(key, arena);
  return rest.members().empty() ? fields.without(kMetadata, arena) : fields.with(kMetadata, rest, arena);
}

inline bool has_parsed_body(const Event& event) {
  return event.has_body() && find_metadata(event.fields, kParsedBody) != nullptr;
}

inline void mark_parsed_body(Event& event, Arena& arena) {
  if (!has_parsed_body(event))
    event.fields = with_metadata(event.fields, kParsedBody, Value::of_flag(true), arena);
}

}  // namespace rollway
