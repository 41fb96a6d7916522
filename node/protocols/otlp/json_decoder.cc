#include "node/protocols/otlp/json_decoder.h"

#include <algorithm>
#include <vector>

#include "node/protocols/otlp/any_value.h"
#include "node/protocols/otlp/json_fields.h"
#include "node/protocols/otlp/severity.h"
#include "node/protocols/otlp/to_event.h"
#include "shared/base/text.h"
#include "shared/crypto/encoding.h"
#include "shared/event/objects.h"

namespace rollway::protocols::otlp {
namespace {

// Protobuf's JSON allows either alphabet, with or without padding.
std::string bytes_of(const JsonFields& any) {
  std::string text(any.text("bytesValue"));
  std::ranges::replace(text, '+', '-');
  std::ranges::replace(text, '/', '_');
  while (text.ends_with('=')) text.pop_back();
  std::optional<std::string> bytes = crypto::from_base64url(text);
  if (!bytes) throw JsonFields::wrong_type("bytesValue", "base64");
  return std::move(*bytes);
}

// The specification has only numbers, but Protobuf's libraries write an enum's name.
int32_t severity_of(const JsonFields& record) {
  constexpr std::string_view kPrefix = "SEVERITY_NUMBER_";
  const std::string_view name = record.find("severityNumber").text();
  return name.starts_with(kPrefix) ? severity_number_of(name.substr(kPrefix.size()))
                                   : record.integer<int32_t>("severityNumber");
}

class Decoder {
 public:
  Decoder(LogsHandler& handler, Arena& arena) : handler_(handler), arena_(arena) {}

  void read_resource_logs(const JsonFields& logs) {
    const JsonFields resource = logs.message("resource");
    handler_.start_resource(
        {.attributes = read_attributes(resource),
         .dropped_attributes_count = resource.integer<uint32_t>("droppedAttributesCount"),
         .entity_refs = read_list(resource.list("entityRefs"),
                                  [this](Value item) { return read_entity_ref({item, "entityRefs"}); }),
         .schema_url = copy(logs, "schemaUrl")});
    for (const Value& item : logs.list("scopeLogs")) read_scope_logs({item, "scopeLogs"});
  }

 private:
  void read_scope_logs(const JsonFields& logs) {
    const JsonFields scope = logs.message("scope");
    handler_.start_scope({.name = copy(scope, "name"),
                          .version = copy(scope, "version"),
                          .attributes = read_attributes(scope),
                          .dropped_attributes_count = scope.integer<uint32_t>("droppedAttributesCount"),
                          .schema_url = copy(logs, "schemaUrl")});
    for (const Value& item : logs.list("logRecords")) handler_.add(read_record({item, "logRecords"}));
  }

  Value read_entity_ref(const JsonFields& entity) {
    const auto read_keys = [&](std::string_view name) {
      return read_list(entity.list(name), [&](Value key) {
        if (!key.is_text()) throw JsonFields::wrong_type(name, "a list of strings");
        return Value::of_text(arena_.copy(key.text()));
      });
    };
    return entity_ref(copy(entity, "schemaUrl"), copy(entity, "type"), read_keys("idKeys"),
                      read_keys("descriptionKeys"), arena_);
  }

  LogRecord read_record(const JsonFields& record) {
    const JsonFields body = record.message("body");
    const bool is_bytes = !body.find("bytesValue").is_null();
    return {.time = record.integer<uint64_t>("timeUnixNano"),
            .observed_time = record.integer<uint64_t>("observedTimeUnixNano"),
            .severity_number = severity_of(record),
            .severity_text = copy(record, "severityText"),
            .body = is_bytes ? Value::of_text(arena_.copy(bytes_of(body))) : read_value(body, 0),
            .has_bytes_body = is_bytes,
            .attributes = read_attributes(record),
            .dropped_attributes_count = record.integer<uint32_t>("droppedAttributesCount"),
            .flags = record.integer<uint32_t>("flags"),
            .trace_id = read_id(record, "traceId"),
            .span_id = read_id(record, "spanId"),
            .event_name = copy(record, "eventName")};
  }

  std::string_view read_id(const JsonFields& record, std::string_view name) {
    const std::string_view hex = record.text(name);
    if (hex.empty()) return {};
    if (!crypto::from_hex(hex))
      throw JsonFields::wrong_type(name, "hex digits; OTLP does not use base64 for ids");
    return arena_.copy(lower(hex));
  }

  Value read_value(const JsonFields& any, size_t depth) {
    if (!any.find("stringValue").is_null()) return Value::of_text(copy(any, "stringValue"));
    if (!any.find("intValue").is_null()) return Value::of_integer(any.integer<int64_t>("intValue"), arena_);
    if (const Value flag = any.find("boolValue"); !flag.is_null()) {
      if (flag.kind() != Value::Kind::kFlag) throw JsonFields::wrong_type("boolValue", "true or false");
      return Value::of_flag(flag.text() == "true");
    }
    if (const Value digits = any.find("doubleValue"); !digits.is_null()) {
      // This reads "NaN" and "Infinity" too.
      const std::optional<double> number = parse_number<double>(digits.text());
      if (!number) throw JsonFields::wrong_type("doubleValue", "a number that a double can hold");
      return double_value(*number, arena_);
    }
    if (!any.find("bytesValue").is_null()) return bytes_value(bytes_of(any), arena_);
    if (!any.find("arrayValue").is_null()) {
      check_depth(depth);
      return read_list(any.message("arrayValue").list("values"),
                       [&](Value item) { return read_value({item, "values"}, depth + 1); });
    }
    if (any.find("kvlistValue").is_null()) return {};
    check_depth(depth);
    return map_value(read_members(any.message("kvlistValue"), "values", depth + 1), arena_);
  }

  Value read_attributes(const JsonFields& owner) {
    const std::vector<Member> members = read_members(owner, "attributes", 0);
    return members.empty() ? Value::of_object() : object_of(members, arena_);
  }

  // Reads a list of KeyValues, whose values are at `depth`.
  std::vector<Member> read_members(const JsonFields& owner, std::string_view name, size_t depth) {
    const std::span<const Value> items = owner.list(name);
    handler_.check_memory(2 * items.size() * sizeof(Member));
    std::vector<Member> members;
    members.reserve(items.size());
    for (const Value& item : items) {
      const JsonFields pair(item, name);
      members.push_back({copy(pair, "key"), read_value(pair.message("value"), depth)});
    }
    return members;
  }

  Value read_list(std::span<const Value> items, auto read_item) {
    handler_.check_memory(items.size_bytes());
    auto* const values = arena_.allocate_array<Value>(items.size());
    return Value::of_list({values, std::ranges::transform(items, values, read_item).out});
  }

  std::string_view copy(const JsonFields& fields, std::string_view name) {
    return arena_.copy(fields.text(name));
  }

  LogsHandler& handler_;
  Arena& arena_;
};

}  // namespace

void decode_json(Value document, LogsHandler& handler, Arena& arena) {
  if (!document.is_object()) throw Error(R"(expected a JSON object with "resourceLogs")");
  Decoder decoder(handler, arena);
  for (const Value& item : JsonFields(document, "").list("resourceLogs"))
    decoder.read_resource_logs({item, "resourceLogs"});
}

}  // namespace rollway::protocols::otlp
