#pragma once

#include <cstdint>
#include <string_view>

#include "shared/event/value.h"

// The messages of OTLP's logs, apart from their encoding. They view memory that they do not own. Each Value
// is an AnyValue as any_value.h describes, and attributes are an object of those.
namespace rollway::protocols::otlp {

struct Resource {
  Value attributes = Value::of_object();
  uint32_t dropped_attributes_count = 0;
  // Objects with the texts `schema_url` and `type`, and the lists of texts `id_keys` and `description_keys`.
  Value entity_refs = Value::of_list({});
  std::string_view schema_url;  // of its ResourceLogs
};

struct Scope {
  std::string_view name;
  std::string_view version;
  Value attributes = Value::of_object();
  uint32_t dropped_attributes_count = 0;
  std::string_view schema_url;  // of its ScopeLogs
};

struct LogRecord {
  // Nanoseconds since 1970, or 0 if unknown.
  uint64_t time = 0;
  uint64_t observed_time = 0;
  int32_t severity_number = 0;
  std::string_view severity_text;
  Value body;                   // null if it has none
  bool has_bytes_body = false;  // `body` is a text that holds the bytes themselves
  Value attributes = Value::of_object();
  uint32_t dropped_attributes_count = 0;
  uint32_t flags = 0;
  // In hex.
  std::string_view trace_id;
  std::string_view span_id;
  std::string_view event_name;
};

// Takes what a decoder reads from an export request: each resource before its scopes, and each scope before
// its records. Any of these may throw to end the decoding.
class LogsHandler {
 public:
  virtual ~LogsHandler() = default;

  virtual void start_resource(const Resource& resource) = 0;
  virtual void start_scope(const Scope& scope) = 0;
  virtual void add(const LogRecord& record) = 0;
  // Called as values are made. The decoder holds `pending` bytes of them that are not yet in the arena.
  virtual void check_memory(size_t pending) = 0;
};

}  // namespace rollway::protocols::otlp
