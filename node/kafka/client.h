#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "node/kafka/properties.h"
#include "node/kafka/topic.h"

namespace rollway::kafka {

enum class Verdict {
  kDelivered,
  kTryAgain,  // says nothing about the records
  kTooLarge,  // of one of the records, or of their sum
  kInvalid,   // of one of the records
  kMissingTopic,
  kIllegalTopic,
  kMissingPartition,
};

enum class Fault { kConnection, kLogin, kFatal };

// The one owner of a librdkafka producer. It copies no record's value, and its reports arrive on the loop.
class Client {
 public:
  struct Listener {
    // The fate of records that were sent together, all of one topic. It can come from inside produce().
    std::function<void(std::span<Record* const> records, Verdict verdict, const char* why)> on_report;
    std::function<void(Fault fault, const std::string& why)> on_fault;
    // After each round of the two above, outside produce().
    Callback on_drained;
  };
  // The topics that exist, of those asked for, or nullopt if no broker answered.
  using Answer = std::function<void(const std::optional<std::vector<std::string>>& topics)>;

  // `worker` runs librdkafka's blocking calls, and must have one thread. Throws Error.
  Client(Loop& loop, Workers& worker, const ClientConfig& config, Listener listener);
  // Does not wait. Records that were not reported must be kept alive through keep_until_closed().
  ~Client();

  void produce(Topic& topic, std::span<Record> records);
  // Takes the reports that are there.
  void drain();
  // Has every record reported soon, as kTryAgain unless its fate is known.
  void purge();
  void look_up(std::vector<std::string> topics, Answer answer);
  void keep_until_closed(std::shared_ptr<const void> memory);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace rollway::kafka
