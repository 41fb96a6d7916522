#pragma once

#include <string>
#include <string_view>

#include "node/sinks/otlp/export_format.h"
#include "node/sources/otlp/exported_events.h"
#include "shared/codec/codec.h"
#include "shared/codec/json_reader.h"
#include "shared/wire/bytes.h"

// OTLP for tests. Its Protobuf is written without the library and the field numbers that the node uses.
namespace rollway::otlp_test {

using protocols::otlp::Encoding;

inline std::string key_of(uint32_t tag, uint32_t wire_type) {
  std::string bytes;
  wire::append_varint(tag << 3 | wire_type, bytes);
  return bytes;
}

inline std::string varint(uint32_t tag, int64_t number) {
  std::string bytes = key_of(tag, 0);
  wire::append_varint(number, bytes);
  return bytes;
}

template <typename Integer>
std::string fixed(uint32_t tag, Integer number) {
  std::string bytes = key_of(tag, sizeof(Integer) == 8 ? 1 : 5);
  wire::append_fixed(number, bytes);
  return bytes;
}

// A string, bytes or a message.
inline std::string nested(uint32_t tag, std::string_view content) {
  std::string bytes = key_of(tag, 2);
  wire::append_varint(content.size(), bytes);
  return bytes.append(content);
}

inline std::string key_value(std::string_view key, std::string_view any) {
  return nested(1, key) + nested(2, any);
}

// A request with one record, which has no resource and no scope.
inline std::string request_of(std::string_view record) { return nested(1, nested(2, nested(2, record))); }

inline std::string json_request_of(std::string_view record) {
  return fmt::format(R"({{"resourceLogs": [{{"scopeLogs": [{{"logRecords": [{}]}}]}}]}})", record);
}

inline std::unique_ptr<Batch> receive(std::string_view body, Encoding encoding = Encoding::kProtobuf) {
  return sources::otlp::read_exported_events(body, encoding, size_t{1} << 20);
}

// As the `json` codec writes them.
inline std::string as_json(const Batch& batch) {
  std::string events;
  for (const Event& event : batch.events) events += codec::event_as_json(event);
  return events;
}

inline void add_document(Batch& batch, std::string_view json) {
  batch.events.push_back(codec::take_event(codec::JsonReader().read(json, batch.arena).value(), batch.arena));
}

// The body that the sink sends.
inline std::string send(const Batch& batch,
                        const std::vector<std::pair<std::string, std::string>>& resource = {}) {
  const sinks::otlp::ExportFormat format({}, resource);
  Arena arena;
  return format.body(format.encode(batch, arena).records);
}

}  // namespace rollway::otlp_test
