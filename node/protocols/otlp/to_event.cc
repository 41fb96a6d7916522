#include "node/protocols/otlp/to_event.h"

#include <algorithm>
#include <array>

#include "node/protocols/otlp/field_names.h"
#include "node/protocols/otlp/severity.h"
#include "shared/event/json_writer.h"
#include "shared/event/parsed_body.h"
#include "shared/text/time_format.h"

namespace rollway::protocols::otlp {
namespace {

// Collects the members of one object, whose keys differ. All but add() leave out what is empty or 0.
class ObjectBuilder {
 public:
  explicit ObjectBuilder(Arena& arena) : arena_(arena) {}

  void add(std::string_view key, Value value) { members_.at(size_++) = {key, value}; }

  void add_text(std::string_view key, std::string_view text) {
    if (!text.empty()) add(key, Value::of_text(text));
  }

  void add_number(std::string_view key, int64_t number) {
    if (number != 0) add(key, Value::of_integer(number, arena_));
  }

  void add_container(std::string_view key, Value value) {
    if (!value.members().empty() || !value.items().empty()) add(key, value);
  }

  void add_time(std::string_view key, uint64_t nanos) {
    static const text::TimeFormat kIso("iso8601");
    if (nanos == 0) return;
    const text::EpochTime time{static_cast<int64_t>(nanos / 1'000'000), static_cast<int>(nanos % 1'000'000)};
    add(key, kIso.write(time, text::Zone(), arena_));
  }

  // An id of zeros means that there is none.
  void add_id(std::string_view key, std::string_view hex) {
    if (hex.find_first_not_of('0') != std::string_view::npos) add_text(key, hex);
  }

  Value finish() const {
    if (size_ == 0) return Value::of_object();
    auto* const copy = arena_.allocate_array<Member>(size_);
    return Value::of_object({copy, std::copy_n(members_.begin(), size_, copy)});
  }

 private:
  Arena& arena_;
  std::array<Member, 14> members_;
  size_t size_ = 0;
};

}  // namespace

Value to_field(const Resource& resource, Arena& arena) {
  ObjectBuilder object(arena);
  object.add_container(field::kAttributes, resource.attributes);
  object.add_number(field::kDroppedCount, resource.dropped_attributes_count);
  object.add_container(field::kEntityRefs, resource.entity_refs);
  object.add_text(field::kSchemaUrl, resource.schema_url);
  return object.finish();
}

Value to_field(const Scope& scope, Arena& arena) {
  ObjectBuilder object(arena);
  object.add_text(field::kName, scope.name);
  object.add_text(field::kVersion, scope.version);
  object.add_container(field::kAttributes, scope.attributes);
  object.add_number(field::kDroppedCount, scope.dropped_attributes_count);
  object.add_text(field::kSchemaUrl, scope.schema_url);
  return object.finish();
}

Value entity_ref(std::string_view schema_url, std::string_view type, Value id_keys, Value description_keys,
                 Arena& arena) {
  ObjectBuilder object(arena);
  object.add_text(field::kSchemaUrl, schema_url);
  object.add_text(field::kType, type);
  object.add_container(field::kIdKeys, id_keys);
  object.add_container(field::kDescriptionKeys, description_keys);
  return object.finish();
}

Event to_event(const LogRecord& record, Value resource, Value scope, Arena& arena) {
  ObjectBuilder fields(arena);
  fields.add_time(field::kTime, record.time);
  fields.add_time(field::kObservedTime, record.observed_time);
  fields.add_text(field::kSeverityText, record.severity_text);
  // A 0 is written where the way back would otherwise take a number from the text.
  if (record.severity_number != 0 || severity_number_of(record.severity_text) != 0)
    fields.add(field::kSeverityNumber, Value::of_integer(record.severity_number, arena));
  fields.add_id(field::kTraceId, record.trace_id);
  fields.add_id(field::kSpanId, record.span_id);
  fields.add_number(field::kFlags, record.flags);
  fields.add_text(field::kEventName, record.event_name);
  fields.add_container(field::kResource, resource);
  fields.add_container(field::kScope, scope);
  fields.add_container(field::kAttributes, record.attributes);
  fields.add_number(field::kDroppedCount, record.dropped_attributes_count);

  Event event;
  const auto mark = [&](std::string_view key) {
    fields.add(kMetadata, Value().with(key, Value::of_flag(true), arena));
  };
  if (record.body.is_text()) {
    event.body = record.body.text().empty() ? "" : record.body.text();
    if (record.has_bytes_body) mark(field::kBytesBody);
  } else if (!record.body.is_null()) {
    // As after `parse_json`: the `json` codec writes the value, and the `raw` codec its text.
    event.body = JsonWriter(arena).value(record.body);
    fields.add(field::kBody, record.body);
    mark(kParsedBody);
  }
  event.fields = fields.finish();
  return event;
}

}  // namespace rollway::protocols::otlp
