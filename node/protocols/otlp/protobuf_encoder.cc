#include "node/protocols/otlp/protobuf_encoder.h"

#include <protozero/pbf_writer.hpp>

#include "node/protocols/otlp/any_value.h"
#include "node/protocols/otlp/field_names.h"
#include "node/protocols/otlp/tags.h"
#include "shared/base/digits.h"
#include "shared/crypto/encoding.h"
#include "shared/event/json_writer.h"
#include "shared/json/escape.h"
#include "shared/wire/bytes.h"

namespace rollway::protocols::otlp {
namespace {

// One that is made from another writes a nested message. If that stays empty, its field is left out.
using Writer = protozero::pbf_writer;

void add_bytes(Writer& message, uint32_t tag, std::string_view bytes) {
  message.add_bytes(tag, bytes.empty() ? "" : bytes.data(), bytes.size());
}

class Encoder {
 public:
  explicit Encoder(size_t& replaced) : replaced_(replaced) {}

  // The fields of a ResourceLogs, but for its scopes.
  void write(Writer logs, const Resource& resource) {
    {
      Writer message(logs, tag::group::kOrigin);
      add_members(message, tag::resource::kAttributes, resource.attributes, 0);
      add_count(message, tag::resource::kDroppedCount, resource.dropped_attributes_count);
      for (const Value& entity : resource.entity_refs.items()) add_entity_ref(message, entity);
    }
    add_unless_empty(logs, tag::group::kSchemaUrl, resource.schema_url);
  }

  // The fields of a ScopeLogs, but for its records.
  void write(Writer logs, const Scope& scope) {
    {
      Writer message(logs, tag::group::kOrigin);
      add_unless_empty(message, tag::scope::kName, scope.name);
      add_unless_empty(message, tag::scope::kVersion, scope.version);
      add_members(message, tag::scope::kAttributes, scope.attributes, 0);
      add_count(message, tag::scope::kDroppedCount, scope.dropped_attributes_count);
    }
    add_unless_empty(logs, tag::group::kSchemaUrl, scope.schema_url);
  }

  void write(Writer message, const LogRecord& record) {
    if (record.time != 0) message.add_fixed64(tag::record::kTime, record.time);
    if (record.severity_number != 0) message.add_enum(tag::record::kSeverityNumber, record.severity_number);
    add_unless_empty(message, tag::record::kSeverityText, record.severity_text);
    if (record.has_bytes_body) {
      Writer any(message, tag::record::kBody);
      add_bytes(any, tag::any::kBytes, record.body.text());
    } else if (!record.body.is_null()) {
      add_value(message, tag::record::kBody, record.body, 0);
    }
    add_members(message, tag::record::kAttributes, record.attributes, 0);
    add_count(message, tag::record::kDroppedCount, record.dropped_attributes_count);
    if (record.flags != 0) message.add_fixed32(tag::record::kFlags, record.flags);
    add_id(message, tag::record::kTraceId, record.trace_id);
    add_id(message, tag::record::kSpanId, record.span_id);
    if (record.observed_time != 0) message.add_fixed64(tag::record::kObservedTime, record.observed_time);
    add_unless_empty(message, tag::record::kEventName, record.event_name);
  }

 private:
  static void add_count(Writer& message, uint32_t tag, uint32_t count) {
    if (count != 0) message.add_uint32(tag, count);
  }

  static void add_id(Writer& message, uint32_t tag, std::string_view hex) {
    if (!hex.empty()) add_bytes(message, tag, crypto::from_hex(hex).value_or(""));
  }

  void add_string(Writer& message, uint32_t tag, std::string_view text) {
    if (valid_utf8_size(text) == text.size()) return add_bytes(message, tag, text);
    add_bytes(message, tag, repair_utf8(text, replaced_));
  }

  void add_unless_empty(Writer& message, uint32_t tag, std::string_view text) {
    if (!text.empty()) add_string(message, tag, text);
  }

  void add_entity_ref(Writer& resource, Value entity) {
    Writer message(resource, tag::resource::kEntityRefs);
    for (const auto& [key, value] : entity.members()) {
      if (key == field::kSchemaUrl) add_unless_empty(message, tag::entity_ref::kSchemaUrl, value.text());
      if (key == field::kType) add_unless_empty(message, tag::entity_ref::kType, value.text());
      const uint32_t keys =
          key == field::kIdKeys ? tag::entity_ref::kIdKeys : tag::entity_ref::kDescriptionKeys;
      for (const Value& item : value.items()) add_string(message, keys, item.text());
    }
  }

  // Adds KeyValues, whose values are at `depth`.
  void add_members(Writer& message, uint32_t tag, Value object, size_t depth) {
    for (const auto& [key, value] : object.members()) {
      Writer pair(message, tag);
      add_unless_empty(pair, tag::key_value::kKey, key);
      add_value(pair, tag::key_value::kValue, value, depth);
    }
  }

  void add_value(Writer& message, uint32_t tag, Value value, size_t depth) {
    if (value.is_null()) return add_bytes(message, tag, "");
    Writer any(message, tag);
    if (value.is_text()) return add_string(any, tag::any::kString, value.text());
    if (value.kind() == Value::Kind::kFlag) return any.add_bool(tag::any::kBool, value.text() == "true");
    if (value.is_scalar()) return write_number(any, value.text());
    if (value.is_list()) return write_container(any, value, depth);
    const ObjectMeaning meaning = meaning_of(value);
    if (meaning.bytes) return add_bytes(any, tag::any::kBytes, *meaning.bytes);
    if (meaning.number) return any.add_double(tag::any::kDouble, *meaning.number);
    write_container(any, meaning.map, depth);
  }

  // A number out of its type's range goes as a string, as the specification says.
  void write_number(Writer& any, std::string_view digits) {
    if (const auto integer = parse_number<int64_t>(digits)) return any.add_int64(tag::any::kInt, *integer);
    const bool is_whole = digits.find_first_of(".eE") == std::string_view::npos;
    const std::optional<double> number = is_whole ? std::nullopt : parse_number<double>(digits);
    number ? any.add_double(tag::any::kDouble, *number) : add_string(any, tag::any::kString, digits);
  }

  void write_container(Writer& any, Value value, size_t depth) {
    // A receiver would refuse the whole request for more levels, so they go as JSON text.
    if (depth >= kMaxDepth) {
      Arena arena;
      JsonWriter json(arena);
      add_bytes(any, tag::any::kString, json.value(value));
      replaced_ += json.replaced();
      return;
    }
    const uint32_t tag = value.is_list() ? tag::any::kArray : tag::any::kMap;
    if (value.items().empty() && value.members().empty()) return add_bytes(any, tag, "");
    Writer entries(any, tag);
    for (const Value& item : value.items()) add_value(entries, tag::kItems, item, depth + 1);
    add_members(entries, tag::kItems, value, depth + 1);
  }

  size_t& replaced_;
};

}  // namespace

// An origin is the size of the resource's part, that part, and the scope's.
void encode_origin(const Resource& resource, const Scope& scope, std::string& out, size_t& replaced) {
  std::string resource_part;
  Encoder(replaced).write(Writer(resource_part), resource);
  wire::append_varint(resource_part.size(), out);
  out += resource_part;
  Encoder(replaced).write(Writer(out), scope);
}

void encode_record(const LogRecord& record, std::string& out, size_t& replaced) {
  Encoder(replaced).write(Writer(out), record);
}

void RequestBuilder::add(std::string_view origin, std::string_view record) {
  if (origin.data() != last_origin_.data() || origin.size() != last_origin_.size()) {
    last_origin_ = origin;
    last_place_ = place_of(origin);
  }
  scopes_[last_place_].records.push_back(record);
}

size_t RequestBuilder::place_of(std::string_view origin) {
  const auto [scope, is_new_scope] = scope_places_.try_emplace(origin, scopes_.size());
  if (is_new_scope) {
    wire::ByteReader parts(origin);
    const std::string_view head = parts.take(parts.varint());
    const auto [resource, is_new_resource] = resource_places_.try_emplace(head, resources_.size());
    if (is_new_resource) resources_.push_back({head});
    resources_[resource->second].scopes.push_back(scopes_.size());
    scopes_.push_back({parts.rest()});
  }
  return scope->second;
}

std::string RequestBuilder::finish() const {
  std::string body;
  Writer request(body);
  // A nested writer counts all that is appended to its string while it is open, and so the heads too.
  for (const ResourceGroup& resource : resources_) {
    Writer resource_logs(request, tag::kItems);
    body += resource.head;
    for (const size_t place : resource.scopes) {
      Writer scope_logs(resource_logs, tag::group::kItems);
      body += scopes_[place].head;
      for (const std::string_view record : scopes_[place].records)
        add_bytes(scope_logs, tag::group::kItems, record);
    }
  }
  return body;
}

}  // namespace rollway::protocols::otlp
