#pragma once

#include <optional>
#include <string_view>

#include "node/sinks/kafka/in_flight.h"

namespace rollway::sinks::kafka {

// What Kafka said of some records.
enum class ProduceResult {
  kDelivered,
  kRetry,  // says nothing about the records or their topic

  kTooLarge,
  kBadTimestamp,
  kInvalid,
  kMissingPartition,

  kMissingTopic,
  kForbiddenTopic,
  kIllegalTopic,
  kTopicError,        // any other error of a broker's, which may pass
  kUnavailableTopic,  // such an error, or no answer, for too long
};

// Whether a broker gives it for a whole request because of one record.
constexpr bool fails_whole_request(ProduceResult result) {
  return result == ProduceResult::kTooLarge || result == ProduceResult::kBadTimestamp ||
         result == ProduceResult::kInvalid;
}

// Why the record goes to the dead letters, or nullopt if it should be sent again.
std::optional<Refusal> rejection_cause(ProduceResult result, const std::string& topic, const Record& record,
                                       std::string_view why);

}  // namespace rollway::sinks::kafka
