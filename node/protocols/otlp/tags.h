#pragma once

#include <cstdint>

// The field numbers of the Protobuf messages, from opentelemetry-proto and google.rpc.
namespace rollway::protocols::otlp::tag {

// ExportLogsServiceRequest, ArrayValue and KeyValueList each have one repeated field.
constexpr uint32_t kItems = 1;

// ResourceLogs and ScopeLogs: a resource and its scopes, or a scope and its records.
namespace group {
constexpr uint32_t kOrigin = 1;
constexpr uint32_t kItems = 2;
constexpr uint32_t kSchemaUrl = 3;
}  // namespace group

namespace resource {
constexpr uint32_t kAttributes = 1;
constexpr uint32_t kDroppedCount = 2;
constexpr uint32_t kEntityRefs = 3;
}  // namespace resource

namespace entity_ref {
constexpr uint32_t kSchemaUrl = 1;
constexpr uint32_t kType = 2;
constexpr uint32_t kIdKeys = 3;
constexpr uint32_t kDescriptionKeys = 4;
}  // namespace entity_ref

namespace scope {
constexpr uint32_t kName = 1;
constexpr uint32_t kVersion = 2;
constexpr uint32_t kAttributes = 3;
constexpr uint32_t kDroppedCount = 4;
}  // namespace scope

namespace record {
constexpr uint32_t kTime = 1;
constexpr uint32_t kSeverityNumber = 2;
constexpr uint32_t kSeverityText = 3;
constexpr uint32_t kBody = 5;
constexpr uint32_t kAttributes = 6;
constexpr uint32_t kDroppedCount = 7;
constexpr uint32_t kFlags = 8;
constexpr uint32_t kTraceId = 9;
constexpr uint32_t kSpanId = 10;
constexpr uint32_t kObservedTime = 11;
constexpr uint32_t kEventName = 12;
}  // namespace record

namespace key_value {
constexpr uint32_t kKey = 1;
constexpr uint32_t kValue = 2;
}  // namespace key_value

namespace any {
constexpr uint32_t kString = 1;
constexpr uint32_t kBool = 2;
constexpr uint32_t kInt = 3;
constexpr uint32_t kDouble = 4;
constexpr uint32_t kArray = 5;
constexpr uint32_t kMap = 6;
constexpr uint32_t kBytes = 7;
}  // namespace any

namespace response {
constexpr uint32_t kPartialSuccess = 1;
}  // namespace response

// ExportLogsPartialSuccess has a count and a message, and Status a code and a message.
namespace outcome {
constexpr uint32_t kNumber = 1;
constexpr uint32_t kMessage = 2;
}  // namespace outcome

}  // namespace rollway::protocols::otlp::tag
