#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "node/sinks/kafka/producer.h"
#include "shared/codec/codec.h"
#include "shared/event/field_path.h"
#include "shared/text/template.h"

namespace rollway::sinks::kafka {

// Makes records of events, as a kafka sink's options say.
class RecordEncoder {
 public:
  explicit RecordEncoder(const Json& options);

  // Fills in the flight's records, and refuses those that cannot have a topic or a partition.
  void compose(InFlightDelivery& flight, Producer& producer);

  // Bytes that the codec could not write as they were.
  size_t replaced_bytes() const { return replaced_bytes_; }

 private:
  // What events with the same fields have in common.
  struct Address {
    Topic* topic = nullptr;
    const RecordAttributes* attributes = nullptr;
    std::optional<Refusal> refusal;
  };

  void address(const Event& event, InFlightDelivery& flight, Producer& producer, Address& address);
  std::optional<Refusal> add_attributes(const Event& event, InFlightDelivery& flight, Address& address);
  std::string_view render(const text::Template& text, const Event& event, InFlightDelivery& flight);

  std::vector<std::string_view> encode(InFlightDelivery& flight);

  const bool is_flume_;
  const codec::Codec codec_;
  const std::string topic_text_;
  const text::Template topic_;
  std::optional<text::Template> key_;
  std::optional<text::Template> partition_;
  std::optional<FieldPath> timestamp_;
  std::vector<std::pair<std::string, text::Template>> headers_;
  bool has_attributes_;
  std::string scratch_;
  size_t replaced_bytes_ = 0;
};

}  // namespace rollway::sinks::kafka
