#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "node/sinks/kafka/in_flight.h"

namespace rollway::sinks::kafka {

// The result of sending some records: Kafka's error codes, grouped by what the sink does about them.
enum class ProduceResult {
  kDelivered,
  kRetry,  // neither the records nor their topic are at fault

  // A record is at fault.
  kTooLarge,
  kBadTimestamp,
  kInvalid,
  kMissingPartition,

  // The topic is at fault.
  kMissingTopic,
  kForbiddenTopic,
  kIllegalTopic,
  kTopicError,        // any other error from a broker, which may be temporary
  kUnavailableTopic,  // such errors, or no response, for too long
};

// Whether a broker gives this result to a whole request because of one record.
constexpr bool fails_whole_request(ProduceResult result) {
  using enum ProduceResult;
  return result == kTooLarge || result == kBadTimestamp || result == kInvalid;
}

// Why the record becomes a dead letter, or nullopt if it should be retried. `why` is Kafka's message.
std::optional<RejectionCause> rejection_cause(ProduceResult result, const std::string& topic,
                                              const Record& record, std::string_view why);

}  // namespace rollway::sinks::kafka
