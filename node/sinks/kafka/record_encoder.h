#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "node/sinks/kafka/topic_table.h"
#include "shared/catalog/sinks/kafka.h"
#include "shared/text/template.h"

namespace rollway::sinks::kafka {

// Turns events into records, as a kafka sink's options say.
class RecordEncoder {
 public:
  explicit RecordEncoder(const catalog::sinks::KafkaOptions& options);

  // Fills in the delivery's records, and rejects those whose topic or partition is illegal.
  void encode(InFlightDelivery& delivery, TopicTable& topics);

  // How many bytes the codec could not write unchanged.
  size_t replaced_bytes() const { return replaced_bytes_; }

 private:
  std::vector<std::string_view> encode_values(InFlightDelivery& delivery);
  // These set a part of `record`, or return why the event is rejected.
  std::optional<RejectionCause> set_topic(Record& record, const Event& event, TopicTable& topics);
  std::optional<RejectionCause> set_attributes(Record& record, const Event& event);
  std::string_view render(const text::Template& text, const Event& event, InFlightDelivery& delivery);

  const catalog::KafkaCodec codec_;
  const std::string topic_text_;
  const text::Template topic_;
  const std::optional<text::Template> key_;
  const std::optional<text::Template> partition_;
  const std::optional<FieldPath> timestamp_;
  const topology::Entries<text::Template> headers_;
  std::string scratch_;
  size_t replaced_bytes_ = 0;
};

}  // namespace rollway::sinks::kafka
