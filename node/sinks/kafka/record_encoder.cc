#include "node/sinks/kafka/record_encoder.h"

#include <charconv>

#include "shared/base/text.h"
#include "shared/catalog/common/kafka.h"
#include "shared/codec/flume_event.h"

namespace rollway::sinks::kafka {

RecordEncoder::RecordEncoder(const Json& options)
    : is_flume_(options["codec"].text() == "flume"),
      codec_(options["codec"].text()),
      topic_text_(options["topic"].text()),
      topic_(topic_text_) {
  if (options.has("key")) key_.emplace(options["key"].text());
  if (options.has("partition")) partition_.emplace(options["partition"].text());
  if (options.has("timestamp")) timestamp_.emplace(options["timestamp"].text());
  for (const JsonMember& header : options["headers"].members()) {
    headers_.emplace_back(header.key, text::Template(header.value.text()));
  }
  has_attributes_ = key_ || partition_ || timestamp_ || !headers_.empty();
}

void RecordEncoder::compose(InFlightDelivery& flight, Producer& producer) {
  const std::vector<Event>& events = flight.batch->events;
  const std::vector<std::string_view> values = encode(flight);
  const bool varies = has_attributes_ || !topic_.is_constant();
  Address current;
  for (size_t i = 0; i < events.size(); ++i) {
    if (i == 0 || (varies && !events[i].fields.same_as(events[i - 1].fields))) {
      address(events[i], flight, producer, current);
    }
    Record& record = flight.records[i];
    // A null value would be a tombstone.
    record = {&flight, current.topic, values[i].empty() ? "" : values[i], current.attributes};
    if (current.refusal) flight.reject(record, *current.refusal);
  }
}

std::vector<std::string_view> RecordEncoder::encode(InFlightDelivery& flight) {
  if (!is_flume_) return codec_.encode(*flight.batch, flight.arena, &replaced_bytes_);
  std::vector<std::string_view> values;
  values.reserve(flight.records.size());
  for (const Event& event : flight.batch->events) {
    scratch_.clear();
    codec::append_flume_event(event, flight.arena, scratch_);
    values.push_back(flight.arena.copy(scratch_));
  }
  return values;
}

void RecordEncoder::address(const Event& event, InFlightDelivery& flight, Producer& producer,
                            Address& address) {
  address.refusal.reset();
  const std::optional<std::string_view> name = topic_.render(event, *flight.batch, scratch_);
  // Details leave out the event's own text, so that a batch's refusals stay together.
  if (!name) {
    address.refusal = {"illegal_topic", fmt::format("a field of the topic {} is missing", quote(topic_text_)),
                       ""};
  } else if (address.topic != nullptr && address.topic->name == *name) {
    // The same as the event before it.
  } else if (!catalog::is_topic_name(*name)) {
    address.refusal = {"illegal_topic",
                       fmt::format("{} gives no topic; {}", quote(topic_text_), catalog::kTopicRule), ""};
  } else {
    address.topic = &producer.topic(*name);
    address.topic->shares_channel |= !topic_.is_constant();
  }
  if (has_attributes_ && !address.refusal) address.refusal = add_attributes(event, flight, address);
}

std::optional<Refusal> RecordEncoder::add_attributes(const Event& event, InFlightDelivery& flight,
                                                     Address& address) {
  RecordAttributes& attributes = *new (flight.arena.allocate_array<RecordAttributes>(1)) RecordAttributes;
  address.attributes = &attributes;
  if (key_) attributes.key = render(*key_, event, flight);
  if (const Value* time = timestamp_ ? timestamp_->get(event.fields) : nullptr) {
    // Read as the event's own time would be.
    const Member member{"@timestamp", *time};
    attributes.timestamp =
        std::max<int64_t>(1, text::event_time({{}, Value::of_object({&member, 1})}, *flight.batch));
  }
  protocols::kafka::Header* const headers =
      flight.arena.allocate_array<protocols::kafka::Header>(headers_.size());
  size_t count = 0;
  for (const auto& [name, text] : headers_) {
    const std::string_view value = render(text, event, flight);
    if (value.data() != nullptr) headers[count++] = {flight.arena.copy(name), value};
  }
  attributes.headers = {headers, count};
  const std::optional<std::string_view> partition =
      partition_ ? partition_->render(event, *flight.batch, scratch_) : std::nullopt;
  if (!partition) return std::nullopt;
  const char* const end = partition->data() + partition->size();
  const auto [stop, error] = std::from_chars(partition->data(), end, attributes.partition);
  if (error == std::errc() && stop == end && attributes.partition >= 0) return std::nullopt;
  return Refusal{"illegal_partition", "the partition is not a whole number from 0 up", ""};
}

// Null if a field is missing. The flight may outlive this sink, so it gets its own copy.
std::string_view RecordEncoder::render(const text::Template& text, const Event& event,
                                       InFlightDelivery& flight) {
  const std::optional<std::string_view> result = text.render(event, *flight.batch, scratch_);
  if (!result) return {};
  return result->empty() ? "" : flight.arena.copy(*result);
}

}  // namespace rollway::sinks::kafka
