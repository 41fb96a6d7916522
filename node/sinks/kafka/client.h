#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "node/protocols/kafka/client_config.h"
#include "node/protocols/kafka/metadata.h"
#include "node/sinks/kafka/topic.h"

namespace rollway::sinks::kafka {

enum class Fault { kConnection, kLogin, kFatal };

// The one owner of a librdkafka producer. It copies no record's value, and its reports arrive on the loop.
class Client {
 public:
  // The fate of records that were sent together, all of one topic.
  struct Report {
    std::string_view topic;
    std::span<Record* const> records;
    ProduceResult result;
    std::string_view why;
    // False if the verdict may be true of only one of them, or of their sum.
    bool is_each_at_fault;
  };
  struct Listener {
    // It can come from inside produce().
    std::function<void(const Report& report)> on_report;
    std::function<void(Fault fault, const std::string& why)> on_fault;
    // After each round of the two above, outside produce().
    Callback on_drained;
  };
  using Answer = std::function<void(const protocols::kafka::TopicInfos& topics)>;

  // `worker` runs librdkafka's blocking calls, and must have one thread. Throws Error.
  Client(Loop& loop, Workers& worker, const protocols::kafka::ClientConfig& config, Listener listener);
  // Does not wait. Records that were not reported must be kept alive through keep_until_closed().
  ~Client();

  void produce(Topic& topic, std::span<Record> records);
  // Takes the reports that are there.
  void drain();
  // Has every record reported soon, as kRetry unless its fate is known.
  void purge();
  // These answer later, on the loop.
  void ping(std::function<void(bool has_answer)> answer);
  void list(Answer answer);
  void describe(std::vector<std::string> names, Answer answer);
  void keep_until_closed(std::shared_ptr<const void> memory);

 private:
  void ask(std::function<protocols::kafka::TopicInfos(rd_kafka_s*)> question, Answer answer);

  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace rollway::sinks::kafka
