#include "node/protocols/otlp/from_event.h"

#include <algorithm>
#include <cctype>
#include <optional>
#include <vector>

#include "node/protocols/otlp/field_names.h"
#include "node/protocols/otlp/severity.h"
#include "shared/base/digits.h"
#include "shared/base/error.h"
#include "shared/event/keys.h"
#include "shared/event/objects.h"
#include "shared/event/parsed_body.h"
#include "shared/text/civil_time.h"

namespace rollway::protocols::otlp {
namespace {

using Names = std::initializer_list<std::string_view>;

constexpr uint64_t kNanosPerMilli = 1'000'000;

// The fields of one event, from which the parts of a record are taken. What is left becomes attributes.
class Fields {
 public:
  Fields(Value fields, Arena& arena) : arena_(arena) {
    auto* const copy = arena.allocate_array<Member>(fields.members().size());
    members_ = {copy, std::ranges::copy(fields.members(), copy).out};
  }

  // Removes the first of the named fields that `read` accepts, and returns what `read` made of it.
  // `host.name` is that key, or `name` in `host`.
  template <typename Read>
  auto take(Names names, Read read) -> decltype(read(Value())) {
    for (const std::string_view name : names) {
      if (const size_t index = index_of(members_, name); index < members_.size()) {
        if (auto part = read(members_[index].value)) {
          remove(index);
          return part;
        }
      }
      const size_t dot = name.find('.');
      const size_t outer =
          dot == std::string_view::npos ? members_.size() : index_of(members_, name.substr(0, dot));
      if (outer == members_.size()) continue;
      const std::span<const Member> nested = members_[outer].value.members();
      if (const size_t inner = index_of(nested, name.substr(dot + 1)); inner < nested.size()) {
        if (auto part = read(nested[inner].value)) {
          remove_nested(outer, inner);
          return part;
        }
      }
    }
    return std::nullopt;
  }

  std::span<const Member> rest() const { return members_; }

 private:
  void remove(size_t index) {
    std::copy(members_.begin() + index + 1, members_.end(), members_.begin() + index);
    members_ = members_.first(members_.size() - 1);
  }

  void remove_nested(size_t outer, size_t inner) {
    Value& object = members_[outer].value;
    object = without_member(object, inner, arena_);
    if (object.members().empty()) remove(outer);
  }

  Arena& arena_;
  std::span<Member> members_;
};

// Each of these gives nothing for a value that does not fit.

std::optional<Value> as_any(Value value) { return value; }

std::optional<Value> as_object(Value value) {
  return value.is_object() ? std::optional(value) : std::nullopt;
}

std::optional<std::string_view> as_text(Value value) {
  return value.is_text() && !value.text().empty() ? std::optional(value.text()) : std::nullopt;
}

template <typename Integer>
std::optional<Integer> as_integer(Value value) {
  return value.kind() == Value::Kind::kNumber ? parse_number<Integer>(value.text()) : std::nullopt;
}

// A number, or W3C's two hex digits.
std::optional<uint32_t> as_flags(Value value) {
  if (value.is_text() && value.text().size() == 2) return parse_number<uint32_t>(value.text(), 16);
  return as_integer<uint32_t>(value);
}

template <size_t kBytes>
std::optional<std::string_view> as_id(Value value) {
  const std::string_view hex = value.text();
  const bool is_valid = value.is_text() && hex.size() == 2 * kBytes &&
                        std::ranges::all_of(hex, [](unsigned char c) { return std::isxdigit(c) != 0; }) &&
                        hex.find_first_not_of('0') != std::string_view::npos;
  return is_valid ? std::optional(hex) : std::nullopt;
}

// OTLP's times run from just after the start of 1970 to the year 2554.
std::optional<uint64_t> nanos_of(int64_t millis, int nanos) {
  uint64_t time = 0;
  if (millis < 0 || __builtin_mul_overflow(millis, kNanosPerMilli, &time) ||
      __builtin_add_overflow(time, nanos, &time) || time == 0)
    return std::nullopt;
  return time;
}

// RFC 3339 or milliseconds, as everywhere that `@timestamp` is read.
std::optional<uint64_t> as_time(Value value) {
  if (const auto time = text::parse_iso_time(value.text()))
    return nanos_of(time->epoch_millis(), time->nanos);
  const std::optional<int64_t> millis = parse_number<int64_t>(value.text());
  return millis ? nanos_of(*millis, 0) : std::nullopt;
}

// In an application's own field, a number has no known unit, and a time without an offset no known zone.
std::optional<uint64_t> as_time_with_offset(Value value) {
  const std::optional<text::CivilTime> time = text::parse_iso_time(value.text());
  return time && time->offset ? nanos_of(time->epoch_millis(), time->nanos) : std::nullopt;
}

bool is_list_of(Value value, bool (*test)(Value)) {
  return value.is_list() && std::ranges::all_of(value.items(), test);
}

bool is_entity_ref(Value value) {
  return value.is_object() && std::ranges::all_of(value.members(), [](const Member& member) {
           if (member.key == field::kSchemaUrl || member.key == field::kType) return member.value.is_text();
           return (member.key == field::kIdKeys || member.key == field::kDescriptionKeys) &&
                  is_list_of(member.value, [](Value key) { return key.is_text(); });
         });
}

bool fits_resource_or_scope(const Member& member) {
  if (member.key == field::kAttributes) return member.value.is_object();
  if (member.key == field::kDroppedCount) return as_integer<uint32_t>(member.value).has_value();
  return member.key == field::kSchemaUrl && member.value.is_text();
}

// Logs also use `resource` and `scope` for things of their own. So an object must fit as a whole.
std::optional<Value> as_resource(Value value) {
  const auto fits = [](const Member& member) {
    return member.key == field::kEntityRefs ? is_list_of(member.value, is_entity_ref)
                                            : fits_resource_or_scope(member);
  };
  return std::ranges::all_of(value.members(), fits) ? as_object(value) : std::nullopt;
}

std::optional<Value> as_scope(Value value) {
  const auto fits = [](const Member& member) {
    return member.key == field::kName || member.key == field::kVersion ? member.value.is_text()
                                                                       : fits_resource_or_scope(member);
  };
  return std::ranges::all_of(value.members(), fits) ? as_object(value) : std::nullopt;
}

// Null if the object lacks it.
Value member_of(Value object, std::string_view key) {
  const Value* value = object.find(key);
  return value != nullptr ? *value : Value();
}

Value attributes_of(Value object) {
  return Value::of_object(member_of(object, field::kAttributes).members());
}

uint32_t dropped_count_of(Value object) {
  return as_integer<uint32_t>(member_of(object, field::kDroppedCount)).value_or(0);
}

void take_body(const Event& event, Fields& fields, LogRecord& record) {
  if (event.has_body() && !has_parsed_body(event)) {
    record.body = Value::of_text(event.body);
    record.has_bytes_body = find_metadata(event.fields, field::kBytesBody) != nullptr;
  } else {
    record.body = fields.take({field::kBody, "msg"}, as_any).value_or(Value());
  }
}

void take_times(Fields& fields, int64_t received, LogRecord& record) {
  std::optional<uint64_t> time = fields.take({field::kTime}, as_time);
  if (!time) time = fields.take({"timestamp", "time", "ts"}, as_time_with_offset);
  record.time = time.value_or(0);
  // The specification requires an observed time.
  record.observed_time =
      fields.take({field::kObservedTime}, as_time).value_or(nanos_of(received, 0).value_or(0));
}

void take_severity(Fields& fields, LogRecord& record) {
  record.severity_text =
      fields
          .take({field::kSeverityText, "severity", "severity_text", "log.level", "levelname", "syslog.level"},
                as_text)
          .value_or("");
  const std::optional<int32_t> number = fields.take({field::kSeverityNumber}, as_integer<int32_t>);
  record.severity_number = number ? *number : severity_number_of(record.severity_text);
}

void take_trace(Fields& fields, LogRecord& record) {
  record.trace_id = fields.take({field::kTraceId, "traceId", "trace.id"}, as_id<16>).value_or("");
  record.span_id = fields.take({field::kSpanId, "spanId", "span.id"}, as_id<8>).value_or("");
  record.flags = fields.take({field::kFlags}, as_flags).value_or(0);
}

// The overrides, and the fields that say where the event comes from. Such a field never replaces an attribute
// that the resource has: if they differ, it stays with the record.
std::span<const Member> take_more_resource(Fields& fields, Value resource, std::span<const Member> overrides,
                                           Arena& arena) {
  constexpr size_t kMaxTaken = 4;
  auto* const more = arena.allocate_array<Member>(overrides.size() + kMaxTaken);
  Member* end = std::ranges::copy(overrides, more).out;
  // The first name is the attribute's.
  const auto take = [&](Names names) {
    const std::string_view key = *names.begin();
    const auto read = [&](Value value) -> std::optional<Value> {
      if (!as_text(value)) return std::nullopt;
      const Value* known = Value::of_object(overrides).find(key);
      if (known == nullptr) known = attributes_of(resource).find(key);
      if (known == nullptr) *end++ = {key, value};
      return known == nullptr || known->text() == value.text() ? std::optional(value) : std::nullopt;
    };
    fields.take(names, read);
  };
  take({"service.name", "syslog.app"});
  take({"service.namespace"});
  take({"service.version"});
  take({"host.name", "syslog.host"});
  return {more, end};
}

// Keys must be unique. Where the two have the same one, the nested attribute goes by its whole path.
Value join_attributes(Value nested, std::span<const Member> others, Arena& arena) {
  if (others.empty()) return nested;
  if (nested.members().empty()) return Value::of_object(others);
  std::vector<Member> all(nested.members().begin(), nested.members().end());
  all.insert(all.end(), others.begin(), others.end());
  const Value joined = object_of(all, arena);
  if (joined.members().size() == all.size()) return joined;
  // The nested ones come first in `joined` too, and one that was replaced has another value there.
  for (size_t i = 0; i < std::min(nested.members().size(), joined.members().size()); ++i) {
    if (!joined.members()[i].value.same_as(all[i].value))
      all[i].key = arena.copy(fmt::format("{}.{}", field::kAttributes, all[i].key));
  }
  return object_of(all, arena);
}

}  // namespace

MappedEvent from_event(const Event& event, int64_t received, std::span<const Member> overrides,
                       Arena& arena) {
  MappedEvent mapped;
  LogRecord& record = mapped.record;
  Fields fields(event.fields, arena);
  fields.take({kMetadata}, as_any);
  take_body(event, fields, record);
  take_times(fields, received, record);
  take_severity(fields, record);
  take_trace(fields, record);
  record.event_name = fields.take({field::kEventName}, as_text).value_or("");
  record.dropped_attributes_count = fields.take({field::kDroppedCount}, as_integer<uint32_t>).value_or(0);
  mapped.resource = fields.take({field::kResource}, as_resource).value_or(Value::of_object());
  mapped.scope = fields.take({field::kScope}, as_scope).value_or(Value::of_object());
  mapped.more_resource = take_more_resource(fields, mapped.resource, overrides, arena);
  const Value nested = fields.take({field::kAttributes}, as_object).value_or(Value::of_object());
  record.attributes = join_attributes(nested, fields.rest(), arena);
  return mapped;
}

Resource resource_of(const MappedEvent& event, Arena& arena) {
  return {.attributes = merge_objects(attributes_of(event.resource), Value::of_object(event.more_resource),
                                      false, arena),
          .dropped_attributes_count = dropped_count_of(event.resource),
          .entity_refs = Value::of_list(member_of(event.resource, field::kEntityRefs).items()),
          .schema_url = member_of(event.resource, field::kSchemaUrl).text()};
}

Scope scope_of(const MappedEvent& event) {
  return {.name = member_of(event.scope, field::kName).text(),
          .version = member_of(event.scope, field::kVersion).text(),
          .attributes = attributes_of(event.scope),
          .dropped_attributes_count = dropped_count_of(event.scope),
          .schema_url = member_of(event.scope, field::kSchemaUrl).text()};
}

}  // namespace rollway::protocols::otlp
