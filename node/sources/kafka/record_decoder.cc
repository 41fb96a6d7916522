#include "node/sources/kafka/record_decoder.h"

#include "shared/codec/flume_event.h"

namespace rollway::sources::kafka {
namespace {

std::optional<FieldPath> field_in(const Json& option) {
  return option.is_null() ? std::nullopt : std::optional(FieldPath(option.text()));
}

std::optional<Event> flume_event_in(std::string_view bytes, Arena& arena) {
  try {
    wire::ByteReader reader(bytes);
    const Event event = codec::read_flume_event(reader, arena);
    return reader.rest().empty() ? std::optional(event) : std::nullopt;
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace

RecordDecoder::RecordDecoder(const Json& options)
    : codec_(options["codec"].text()),
      topic_(field_in(options["topic_field"])),
      partition_(field_in(options["partition_field"])),
      offset_(field_in(options["offset_field"])),
      timestamp_(field_in(options["timestamp_field"])),
      key_(field_in(options["key_field"])) {
  for (const JsonMember& header : options["headers"].members())
    headers_.emplace(header.key, FieldPath(header.value.text()));
}

Event RecordDecoder::decode(const FetchedRecord& record, Arena& arena) {
  Event event = decode_value(record.value, arena);
  // A replayed or forwarded event keeps where it first came from.
  const auto lacks = [&event](const std::optional<FieldPath>& field) {
    return field && field->get(event.fields) == nullptr;
  };
  const auto set = [&](const FieldPath& field, Value value) {
    event.fields = field.set_copy(event.fields, value, arena);
  };
  if (lacks(topic_)) set(*topic_, Value::of_text(arena.copy(record.topic)));
  if (lacks(partition_)) set(*partition_, Value::of_integer(record.partition, arena));
  if (lacks(offset_)) set(*offset_, Value::of_integer(record.offset, arena));
  if (lacks(timestamp_) && record.timestamp >= 0)
    set(*timestamp_, Value::of_integer(record.timestamp, arena));
  if (key_ && record.key.data() != nullptr) set(*key_, Value::of_text(arena.copy(record.key)));
  for (const protocols::kafka::Header& header : record.headers) {
    const auto wanted = headers_.find(header.name);
    if (wanted != headers_.end()) set(wanted->second, Value::of_text(arena.copy(header.value)));
  }
  return event;
}

Event RecordDecoder::decode_value(std::string_view value, Arena& arena) {
  if (codec_ == "json") {
    const std::optional<Value> document = json_.read(value, arena);
    if (document && document->is_object()) return codec::event_of_document(*document, arena);
  }
  const Event raw{value.empty() ? "" : arena.copy(value)};
  if (codec_ == "flume") {
    if (const std::optional<Event> event = flume_event_in(raw.body, arena)) return *event;
  }
  if (codec_ != "raw") ++undecoded_;
  return raw;
}

}  // namespace rollway::sources::kafka
