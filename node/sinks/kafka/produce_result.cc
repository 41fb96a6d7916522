#include "node/sinks/kafka/produce_result.h"

namespace rollway::sinks::kafka {

std::optional<RejectionCause> rejection_cause(ProduceResult result, const std::string& topic,
                                              const Record& record, std::string_view why) {
  using enum ProduceResult;
  const auto detail = [&topic](std::string_view text) { return fmt::format("topic {}: {}", topic, text); };
  switch (result) {
    case kTooLarge:
      return RejectionCause{"too_large", detail(why)};
    case kBadTimestamp:
      return RejectionCause{
          "invalid_record",
          detail("the record's timestamp is too far from the broker's clock; see the topic's "
                 "message.timestamp.after.max.ms and message.timestamp.before.max.ms")};
    case kInvalid:
      return RejectionCause{
          "invalid_record",
          detail(record.has_key() ? "the broker found the record invalid"
                                  : "the broker found the record invalid; it has no key, which a "
                                    "compacted topic requires")};
    case kMissingPartition:
      // If the sink chose the partition, the retry chooses another.
      if (record.attributes == nullptr || record.attributes->partition < 0) return std::nullopt;
      return RejectionCause{"illegal_partition",
                            fmt::format("topic {} has no partition {}", topic, record.attributes->partition)};
    case kMissingTopic:
      return RejectionCause{"missing_topic", fmt::format("topic {} does not exist", topic), topic};
    case kForbiddenTopic:
      return RejectionCause{"forbidden_topic",
                            fmt::format("this user is not authorized to write to topic {}", topic), topic};
    case kIllegalTopic:
      return RejectionCause{"illegal_topic", detail(why)};
    case kUnavailableTopic:
      return RejectionCause{"unavailable_topic", detail(why), topic};
    default:
      return std::nullopt;
  }
}

}  // namespace rollway::sinks::kafka
