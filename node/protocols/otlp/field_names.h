#pragma once

#include <string_view>

// The fields that hold the parts of a log record. to_event.h writes them, and from_event.h reads them back.
namespace rollway::protocols::otlp::field {

constexpr std::string_view kTime = "@timestamp";
constexpr std::string_view kObservedTime = "observed_timestamp";
constexpr std::string_view kSeverityText = "level";
constexpr std::string_view kSeverityNumber = "severity_number";
constexpr std::string_view kTraceId = "trace_id";
constexpr std::string_view kSpanId = "span_id";
constexpr std::string_view kFlags = "trace_flags";
constexpr std::string_view kEventName = "event_name";
constexpr std::string_view kBody = "message";
constexpr std::string_view kResource = "resource";
constexpr std::string_view kScope = "scope";

// Of a record, a resource or a scope.
constexpr std::string_view kAttributes = "attributes";
constexpr std::string_view kDroppedCount = "dropped_attributes_count";

// Of a resource or a scope.
constexpr std::string_view kSchemaUrl = "schema_url";
constexpr std::string_view kName = "name";
constexpr std::string_view kVersion = "version";
constexpr std::string_view kEntityRefs = "entity_refs";

// Of an entity reference, beside kSchemaUrl.
constexpr std::string_view kType = "type";
constexpr std::string_view kIdKeys = "id_keys";
constexpr std::string_view kDescriptionKeys = "description_keys";

// Under @metadata: the body was bytes, and not a string.
constexpr std::string_view kBytesBody = "bytes_body";

}  // namespace rollway::protocols::otlp::field
