#include "node/sinks/kafka/record_encoder.h"

#include <algorithm>

#include "shared/base/digits.h"
#include "shared/base/text.h"
#include "shared/codec/codec.h"
#include "shared/codec/flume_event.h"

namespace rollway::sinks::kafka {

RecordEncoder::RecordEncoder(const catalog::sinks::KafkaOptions& options)
    : codec_(options.codec),
      topic_text_(options.topic),
      topic_(options.topic),
      key_(options.key),
      partition_(options.partition),
      timestamp_(options.timestamp),
      headers_(options.headers.begin(), options.headers.end()) {}

void RecordEncoder::encode(InFlightDelivery& delivery, TopicTable& topics) {
  const std::vector<Event>& events = delivery.batch().events;
  const std::vector<std::string_view> values = encode_values(delivery);
  const bool has_attributes = key_ || partition_ || timestamp_ || !headers_.empty();
  const bool depends_on_event = has_attributes || !topic_.is_constant();
  // Consecutive events with the same fields share all but their values, so templates are rendered once.
  Record record{&delivery};
  std::optional<RejectionCause> cause;
  for (size_t i = 0; i < events.size(); ++i) {
    if (i == 0 || (depends_on_event && !events[i].fields.same_as(events[i - 1].fields))) {
      cause = set_topic(record, events[i], topics);
      if (has_attributes && !cause) cause = set_attributes(record, events[i]);
    }
    // A null value would be a tombstone.
    delivery.records[i] = {&delivery, record.topic, values[i].empty() ? "" : values[i], record.attributes};
    if (cause) delivery.reject(delivery.records[i], *cause);
  }
}

std::vector<std::string_view> RecordEncoder::encode_values(InFlightDelivery& delivery) {
  if (codec_ != catalog::KafkaCodec::kFlume) {
    using enum codec::Codec::Form;
    const codec::Codec codec(codec_ == catalog::KafkaCodec::kJson ? kJson : kRaw);
    return codec.encode(delivery.batch(), delivery.arena, &replaced_bytes_);
  }
  std::vector<std::string_view> values;
  values.reserve(delivery.records.size());
  for (const Event& event : delivery.batch().events) {
    scratch_.clear();
    codec::append_flume_event(event, delivery.arena, scratch_);
    values.push_back(delivery.arena.copy(scratch_));
  }
  return values;
}

// The causes do not quote the event, so that a batch's illegal topics make one rejection.
std::optional<RejectionCause> RecordEncoder::set_topic(Record& record, const Event& event,
                                                       TopicTable& topics) {
  const std::optional<std::string_view> name = topic_.render(event, record.delivery->batch(), scratch_);
  const auto illegal = [this](std::string_view problem) {
    return RejectionCause{"illegal_topic", fmt::format("the topic {} {}", quote(topic_text_), problem)};
  };
  if (!name) return illegal("reads a field that is missing");
  if (record.topic != nullptr && record.topic->name == *name) return std::nullopt;
  if (!catalog::is_topic_name(*name))
    return illegal(fmt::format("gives an illegal name; {}", catalog::kTopicRule));
  record.topic = &topics.get(*name);
  record.topic->shares_channel |= !topic_.is_constant();
  return std::nullopt;
}

std::optional<RejectionCause> RecordEncoder::set_attributes(Record& record, const Event& event) {
  InFlightDelivery& delivery = *record.delivery;
  RecordAttributes& attributes = *new (delivery.arena.allocate_array<RecordAttributes>(1)) RecordAttributes;
  record.attributes = &attributes;
  if (key_) attributes.key = render(*key_, event, delivery);
  if (const Value* time = timestamp_ ? timestamp_->get(event.fields) : nullptr) {
    // Parse it by the rules for an event's own time.
    const Member member{"@timestamp", *time};
    const int64_t timestamp = text::event_time({{}, Value::of_object({&member, 1})}, delivery.batch());
    attributes.timestamp = std::max<int64_t>(1, timestamp);
  }
  Header* const headers = delivery.arena.allocate_array<Header>(headers_.size());
  size_t count = 0;
  for (const auto& [name, text] : headers_) {
    const std::string_view value = render(text, event, delivery);
    if (value.data() != nullptr) headers[count++] = {delivery.arena.copy(name), value};
  }
  attributes.headers = {headers, count};
  const auto partition = partition_ ? partition_->render(event, delivery.batch(), scratch_) : std::nullopt;
  if (!partition) return std::nullopt;
  attributes.partition = parse_number<int32_t>(*partition).value_or(-1);
  if (attributes.partition >= 0) return std::nullopt;
  return RejectionCause{"illegal_partition", "the partition is not an integer of 0 or more"};
}

// Its data() is null if a field is missing. The result is a copy, since the delivery may outlive the sink.
std::string_view RecordEncoder::render(const text::Template& text, const Event& event,
                                       InFlightDelivery& delivery) {
  const std::optional<std::string_view> result = text.render(event, delivery.batch(), scratch_);
  if (!result) return {};
  return result->empty() ? "" : delivery.arena.copy(*result);
}

}  // namespace rollway::sinks::kafka
