#include "node/sinks/kafka/verdict.h"

#include <fmt/core.h>

namespace rollway::sinks::kafka {

std::optional<Refusal> refusal_for(Verdict verdict, const std::string& topic, const Record& record,
                                   std::string_view why) {
  const auto detail = [&topic](std::string_view text) { return fmt::format("topic {}: {}", topic, text); };
  switch (verdict) {
    case Verdict::kTooLarge:
      return Refusal{"too_large", detail(why), ""};
    case Verdict::kBadTimestamp:
      return Refusal{"invalid_record",
                     detail("the record's timestamp is too far from the broker's clock; see the topic's "
                            "message.timestamp.after.max.ms and message.timestamp.before.max.ms"),
                     ""};
    case Verdict::kInvalid:
      return Refusal{"invalid_record",
                     detail(record.has_key() ? "the broker found the record invalid"
                                             : "the broker found the record invalid; it has no key, which a "
                                               "compacted topic requires"),
                     ""};
    case Verdict::kMissingPartition:
      if (record.extras == nullptr || record.extras->partition < 0) return std::nullopt;
      return Refusal{"illegal_partition",
                     fmt::format("topic {} has no partition {}", topic, record.extras->partition), ""};
    case Verdict::kMissingTopic:
      return Refusal{"missing_topic", fmt::format("topic {} does not exist", topic), topic};
    case Verdict::kForbiddenTopic:
      return Refusal{"forbidden_topic",
                     fmt::format("this user is not authorized to write to topic {}", topic), topic};
    case Verdict::kIllegalTopic:
      return Refusal{"illegal_topic", detail(why), ""};
    case Verdict::kUnavailableTopic:
      return Refusal{"unavailable_topic", detail(why), topic};
    default:
      return std::nullopt;
  }
}

}  // namespace rollway::sinks::kafka
