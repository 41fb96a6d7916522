#include "node/sinks/kafka/produce_result.h"

#include <fmt/core.h>

namespace rollway::sinks::kafka {

std::optional<Refusal> rejection_cause(ProduceResult result, const std::string& topic, const Record& record,
                                       std::string_view why) {
  const auto detail = [&topic](std::string_view text) { return fmt::format("topic {}: {}", topic, text); };
  switch (result) {
    case ProduceResult::kTooLarge:
      return Refusal{"too_large", detail(why), ""};
    case ProduceResult::kBadTimestamp:
      return Refusal{"invalid_record",
                     detail("the record's timestamp is too far from the broker's clock; see the topic's "
                            "message.timestamp.after.max.ms and message.timestamp.before.max.ms"),
                     ""};
    case ProduceResult::kInvalid:
      return Refusal{"invalid_record",
                     detail(record.has_key() ? "the broker found the record invalid"
                                             : "the broker found the record invalid; it has no key, which a "
                                               "compacted topic requires"),
                     ""};
    case ProduceResult::kMissingPartition:
      if (record.attributes == nullptr || record.attributes->partition < 0) return std::nullopt;
      return Refusal{"illegal_partition",
                     fmt::format("topic {} has no partition {}", topic, record.attributes->partition), ""};
    case ProduceResult::kMissingTopic:
      return Refusal{"missing_topic", fmt::format("topic {} does not exist", topic), topic};
    case ProduceResult::kForbiddenTopic:
      return Refusal{"forbidden_topic",
                     fmt::format("this user is not authorized to write to topic {}", topic), topic};
    case ProduceResult::kIllegalTopic:
      return Refusal{"illegal_topic", detail(why), ""};
    case ProduceResult::kUnavailableTopic:
      return Refusal{"unavailable_topic", detail(why), topic};
    default:
      return std::nullopt;
  }
}

}  // namespace rollway::sinks::kafka
