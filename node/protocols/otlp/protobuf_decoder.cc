#include "node/protocols/otlp/protobuf_decoder.h"

#include <bit>
#include <vector>

#include "node/protocols/otlp/any_value.h"
#include "node/protocols/otlp/message_reader.h"
#include "node/protocols/otlp/tags.h"
#include "node/protocols/otlp/to_event.h"
#include "shared/crypto/encoding.h"
#include "shared/event/objects.h"

namespace rollway::protocols::otlp {
namespace {

// Fields may come in any order. So a message is read once for its single fields, and once for each repeated
// one.
void for_each(std::string_view message, uint32_t tag, auto use) {
  for (MessageReader fields(message); fields.next();) {
    if (fields.tag() == tag) use(fields.bytes());
  }
}

std::string_view last_of(std::string_view message, uint32_t tag) {
  std::string_view last;
  for_each(message, tag, [&last](std::string_view bytes) { last = bytes; });
  return last;
}

class Decoder {
 public:
  Decoder(LogsHandler& handler, Arena& arena) : handler_(handler), arena_(arena) {}

  void read_resource_logs(std::string_view message) {
    Resource resource = read_resource(last_of(message, tag::group::kOrigin));
    resource.schema_url = last_of(message, tag::group::kSchemaUrl);
    handler_.start_resource(resource);
    for_each(message, tag::group::kItems, [this](std::string_view item) { read_scope_logs(item); });
  }

 private:
  void read_scope_logs(std::string_view message) {
    Scope scope = read_scope(last_of(message, tag::group::kOrigin));
    scope.schema_url = last_of(message, tag::group::kSchemaUrl);
    handler_.start_scope(scope);
    for_each(message, tag::group::kItems, [this](std::string_view item) { handler_.add(read_record(item)); });
  }

  Resource read_resource(std::string_view message) {
    Resource resource;
    for (MessageReader fields(message); fields.next();) {
      if (fields.tag() == tag::resource::kDroppedCount) resource.dropped_attributes_count = fields.varint();
    }
    resource.attributes = read_members(message, tag::resource::kAttributes, 0, object_of);
    resource.entity_refs = read_list(message, tag::resource::kEntityRefs,
                                     [this](std::string_view item) { return read_entity_ref(item); });
    return resource;
  }

  Value read_entity_ref(std::string_view message) {
    return entity_ref(last_of(message, tag::entity_ref::kSchemaUrl), last_of(message, tag::entity_ref::kType),
                      read_list(message, tag::entity_ref::kIdKeys, Value::of_text),
                      read_list(message, tag::entity_ref::kDescriptionKeys, Value::of_text), arena_);
  }

  Scope read_scope(std::string_view message) {
    Scope scope;
    for (MessageReader fields(message); fields.next();) {
      if (fields.tag() == tag::scope::kName) scope.name = fields.bytes();
      if (fields.tag() == tag::scope::kVersion) scope.version = fields.bytes();
      if (fields.tag() == tag::scope::kDroppedCount) scope.dropped_attributes_count = fields.varint();
    }
    scope.attributes = read_members(message, tag::scope::kAttributes, 0, object_of);
    return scope;
  }

  LogRecord read_record(std::string_view message) {
    LogRecord record;
    std::string_view body;
    std::string_view trace_id;
    std::string_view span_id;
    for (MessageReader fields(message); fields.next();) {
      const uint32_t number = fields.tag();
      if (number == tag::record::kTime) record.time = fields.fixed64();
      if (number == tag::record::kObservedTime) record.observed_time = fields.fixed64();
      if (number == tag::record::kSeverityNumber)
        record.severity_number = static_cast<int32_t>(fields.varint());
      if (number == tag::record::kSeverityText) record.severity_text = fields.bytes();
      if (number == tag::record::kBody) body = fields.bytes();
      if (number == tag::record::kDroppedCount) record.dropped_attributes_count = fields.varint();
      if (number == tag::record::kFlags) record.flags = fields.fixed32();
      if (number == tag::record::kTraceId) trace_id = fields.bytes();
      if (number == tag::record::kSpanId) span_id = fields.bytes();
      if (number == tag::record::kEventName) record.event_name = fields.bytes();
    }
    if (!trace_id.empty()) record.trace_id = arena_.copy(crypto::to_hex(trace_id));
    if (!span_id.empty()) record.span_id = arena_.copy(crypto::to_hex(span_id));
    const Choice choice = choice_of(body);
    record.has_bytes_body = choice.tag == tag::any::kBytes;
    record.body = record.has_bytes_body ? Value::of_text(choice.bytes) : value_of(choice, 0);
    record.attributes = read_members(message, tag::record::kAttributes, 0, object_of);
    return record;
  }

  // The field of an AnyValue that counts, which is its last. The tag is 0 if it is empty.
  struct Choice {
    uint32_t tag = 0;
    uint64_t number = 0;
    std::string_view bytes;
  };

  static Choice choice_of(std::string_view message) {
    Choice choice;
    for (MessageReader fields(message); fields.next();) {
      const uint32_t number = fields.tag();
      if (number == tag::any::kBool || number == tag::any::kInt) {
        choice = {number, fields.varint()};
      } else if (number == tag::any::kDouble) {
        choice = {number, fields.fixed64()};
      } else if (number <= tag::any::kBytes) {
        choice = {number, 0, fields.bytes()};
      }
    }
    return choice;
  }

  Value value_of(const Choice& choice, size_t depth) {
    switch (choice.tag) {
      case tag::any::kString:
        return Value::of_text(choice.bytes);
      case tag::any::kBool:
        return Value::of_flag(choice.number != 0);
      case tag::any::kInt:
        return Value::of_integer(static_cast<int64_t>(choice.number), arena_);
      case tag::any::kDouble:
        return double_value(std::bit_cast<double>(choice.number), arena_);
      case tag::any::kBytes:
        return bytes_value(choice.bytes, arena_);
      case tag::any::kArray:
        check_depth(depth);
        return read_list(choice.bytes, tag::kItems,
                         [&](std::string_view item) { return value_of(choice_of(item), depth + 1); });
      case tag::any::kMap:
        check_depth(depth);
        return read_members(choice.bytes, tag::kItems, depth + 1, map_value);
      default:
        return {};
    }
  }

  Value read_list(std::string_view message, uint32_t tag, auto read_item) {
    const size_t first = items_.size();
    for_each(message, tag, [&](std::string_view item) { push(items_, read_item(item)); });
    const Value list = list_of(std::span(items_).subspan(first), arena_);
    items_.resize(first);
    return list;
  }

  // Reads repeated KeyValues, whose values are at `depth`.
  Value read_members(std::string_view message, uint32_t tag, size_t depth,
                     Value (*make)(std::span<const Member>, Arena&)) {
    const size_t first = members_.size();
    for_each(message, tag, [&](std::string_view pair) {
      std::string_view key;
      std::string_view value;
      for (MessageReader fields(pair); fields.next();) {
        if (fields.tag() == tag::key_value::kKey) key = fields.bytes();
        if (fields.tag() == tag::key_value::kValue) value = fields.bytes();
      }
      push(members_, Member{key, value_of(choice_of(value), depth)});
    });
    if (members_.size() == first) return Value::of_object();
    const Value object = make(std::span(members_).subspan(first), arena_);
    members_.resize(first);
    return object;
  }

  // An entry counts twice, since it is copied to the arena while the stack still has it.
  template <typename Entry>
  void push(std::vector<Entry>& stack, Entry entry) {
    handler_.check_memory(2 * (std::span(items_).size_bytes() + std::span(members_).size_bytes()));
    stack.push_back(entry);
  }

  LogsHandler& handler_;
  Arena& arena_;
  // Stacks for the entries of the lists and maps that are open.
  std::vector<Value> items_;
  std::vector<Member> members_;
};

}  // namespace

void decode_protobuf(std::string_view bytes, LogsHandler& handler, Arena& arena) {
  Decoder decoder(handler, arena);
  for_each(bytes, tag::kItems, [&decoder](std::string_view item) { decoder.read_resource_logs(item); });
}

}  // namespace rollway::protocols::otlp
