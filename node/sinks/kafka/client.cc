#include "node/sinks/kafka/client.h"

#include <algorithm>
#include <array>
#include <atomic>

#include "node/protocols/kafka/library.h"

namespace rollway::sinks::kafka {
namespace {

// Records without a key stay on one partition for this much, so that they compress well and need few
// requests.
constexpr size_t kStickyBytes = 128 * kKiB;
constexpr Millis kStickyTime = 100ms;
constexpr size_t kMessagesPerCall = 512;
constexpr int kPingMillis = 1000;

using TopicHandle = protocols::kafka::Owned<rd_kafka_topic_t, rd_kafka_topic_destroy>;

// Which partitions have a leader can be asked only inside a partitioner. So one record is sent through
// this one, and those that follow name the partition that it chose, which spares them the partitioner's
// locks.
thread_local int32_t last_choice = -1;

int32_t choose_partition(const rd_kafka_topic_t* topic, const void* key, size_t key_size, int32_t partitions,
                         void* topic_opaque, void* opaque) {
  if (key != nullptr)
    return rd_kafka_msg_partitioner_murmur2(topic, key, key_size, partitions, topic_opaque, opaque);
  last_choice = rd_kafka_msg_partitioner_random(topic, key, key_size, partitions, topic_opaque, opaque);
  return last_choice;
}

ProduceResult result_of(rd_kafka_resp_err_t error) {
  switch (error) {
    case RD_KAFKA_RESP_ERR_NO_ERROR:
      return ProduceResult::kDelivered;
    case RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE:
    case RD_KAFKA_RESP_ERR_RECORD_LIST_TOO_LARGE:
      return ProduceResult::kTooLarge;
    case RD_KAFKA_RESP_ERR_INVALID_RECORD:
    case RD_KAFKA_RESP_ERR_INVALID_MSG:
    case RD_KAFKA_RESP_ERR_INVALID_MSG_SIZE:
      return ProduceResult::kInvalid;
    case RD_KAFKA_RESP_ERR_INVALID_TIMESTAMP:
      return ProduceResult::kBadTimestamp;
    case RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED:
      return ProduceResult::kForbiddenTopic;
    case RD_KAFKA_RESP_ERR__UNKNOWN_TOPIC:
    case RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART:
      return ProduceResult::kMissingTopic;
    case RD_KAFKA_RESP_ERR_TOPIC_EXCEPTION:
      return ProduceResult::kIllegalTopic;
    case RD_KAFKA_RESP_ERR__UNKNOWN_PARTITION:
      return ProduceResult::kMissingPartition;
    case RD_KAFKA_RESP_ERR_CLUSTER_AUTHORIZATION_FAILED:
    case RD_KAFKA_RESP_ERR_INVALID_PRODUCER_EPOCH:
    case RD_KAFKA_RESP_ERR_OUT_OF_ORDER_SEQUENCE_NUMBER:
    case RD_KAFKA_RESP_ERR_UNKNOWN_PRODUCER_ID:
      return ProduceResult::kRetry;
    default:
      // Those below RD_KAFKA_RESP_ERR_UNKNOWN are librdkafka's own.
      return error < RD_KAFKA_RESP_ERR_UNKNOWN ? ProduceResult::kRetry : ProduceResult::kTopicError;
  }
}

protocols::kafka::ClientHandle open_producer(const protocols::kafka::ClientConfig& config) {
  protocols::kafka::ConfHandle conf(rd_kafka_conf_new());
  if (!config.properties.contains("partitioner")) {
    rd_kafka_topic_conf_t* topic_conf = rd_kafka_topic_conf_new();
    rd_kafka_topic_conf_set_partitioner_cb(topic_conf, choose_partition);
    rd_kafka_conf_set_default_topic_conf(conf.get(), topic_conf);
    rd_kafka_conf_set(conf.get(), "sticky.partitioning.linger.ms", "0", nullptr, 0);
  }
  rd_kafka_conf_set_events(conf.get(), RD_KAFKA_EVENT_DR | RD_KAFKA_EVENT_ERROR);
  return protocols::kafka::open_handle(RD_KAFKA_PRODUCER, std::move(conf), config);
}

// Destroying these waits for librdkafka's threads, so it is done on the worker.
struct Handles {
  protocols::kafka::ClientHandle producer;
  std::optional<protocols::kafka::Queue> events;
  std::vector<TopicHandle> topics;
};

Record* record_of(const rd_kafka_message_t& message) { return static_cast<Record*>(message._private); }

}  // namespace

struct Client::State {
  State(Loop& loop, Workers& worker, const protocols::kafka::ClientConfig& config, Listener listener)
      : worker(worker),
        listener(std::move(listener)),
        handles(std::make_unique<Handles>(open_producer(config))) {
    handles->events.emplace(rd_kafka_queue_get_main(handles->producer.get()), loop, [this] {
      drain();
      this->listener.on_drained();
    });
  }

  void drain() {
    while (const protocols::kafka::EventHandle event = handles->events->poll()) {
      if (rd_kafka_event_type(event.get()) == RD_KAFKA_EVENT_DR) take_report(event.get());
      if (rd_kafka_event_type(event.get()) == RD_KAFKA_EVENT_ERROR) take_fault(event.get());
    }
  }

  // A broker's error is the event's. Those of its messages can be vaguer.
  void take_report(rd_kafka_event_t* event) {
    reported.clear();
    const rd_kafka_topic_t* topic = nullptr;
    while (const rd_kafka_message_t* message = rd_kafka_event_message_next(event)) {
      topic = message->rkt;
      reported.push_back(record_of(*message));
    }
    if (reported.empty()) return;
    const rd_kafka_resp_err_t error = rd_kafka_event_error(event);
    // Each refused request raises the producer's epoch, which starts again from 0 after 32,767.
    if (error == RD_KAFKA_RESP_ERR_INVALID_PRODUCER_EPOCH)
      listener.on_fault(Fault::kFatal, rd_kafka_err2str(error));
    report(rd_kafka_topic_name(topic), reported, error);
  }

  void report(std::string_view topic, std::span<Record* const> records, rd_kafka_resp_err_t error) const {
    listener.on_report({topic, records, result_of(error), rd_kafka_err2str(error),
                        protocols::kafka::kIsPatched || records.size() == 1});
  }

  void take_fault(rd_kafka_event_t* event) const {
    const rd_kafka_resp_err_t error = rd_kafka_event_error(event);
    // It only sums up the faults before it, which say more.
    if (error == RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN) return;
    const bool is_login = error == RD_KAFKA_RESP_ERR__AUTHENTICATION || error == RD_KAFKA_RESP_ERR__SSL;
    const Fault fault = is_login ? Fault::kLogin : Fault::kConnection;
    listener.on_fault(rd_kafka_event_error_is_fatal(event) != 0 ? Fault::kFatal : fault,
                      protocols::kafka::error_text(event));
  }

  // For records that have only a value, and maybe a key or a partition.
  void produce_many(const Topic& topic, int32_t partition, std::span<Record> records) const {
    std::array<rd_kafka_message_t, kMessagesPerCall> messages;
    for (size_t i = 0; i < records.size(); ++i) {
      Record& record = records[i];
      rd_kafka_message_t& message = messages[i] = {};
      message.payload = const_cast<char*>(record.value.data());
      message.len = record.value.size();
      message._private = &record;
      if (record.attributes == nullptr) continue;
      message.key = const_cast<char*>(record.attributes->key.data());
      message.key_len = record.attributes->key.size();
    }
    const int count = static_cast<int>(records.size());
    if (rd_kafka_produce_batch(topic.handle, partition, 0, messages.data(), count) == count) return;
    for (const rd_kafka_message_t& message : std::span(messages).first(records.size())) {
      Record* const record = record_of(message);
      if (message.err != RD_KAFKA_RESP_ERR_NO_ERROR) report(topic.name, {&record, 1}, message.err);
    }
  }

  void produce_one(const Topic& topic, int32_t partition, Record* record) const {
    const RecordAttributes& attributes = *record->attributes;
    rd_kafka_headers_t* headers = rd_kafka_headers_new(attributes.headers.size());
    for (const auto& [name, value] : attributes.headers) {
      rd_kafka_header_add(headers, name.data(), std::ssize(name), value.data(), std::ssize(value));
    }
    const rd_kafka_resp_err_t error = rd_kafka_producev(
        handles->producer.get(), RD_KAFKA_VTYPE_RKT, topic.handle, RD_KAFKA_VTYPE_PARTITION, partition,
        RD_KAFKA_VTYPE_VALUE, record->value.data(), record->value.size(), RD_KAFKA_VTYPE_KEY,
        attributes.key.data(), attributes.key.size(), RD_KAFKA_VTYPE_TIMESTAMP, attributes.timestamp,
        RD_KAFKA_VTYPE_HEADERS, headers, RD_KAFKA_VTYPE_OPAQUE, record, RD_KAFKA_VTYPE_END);
    if (error == RD_KAFKA_RESP_ERR_NO_ERROR) return;
    rd_kafka_headers_destroy(headers);
    report(topic.name, {&record, 1}, error);
  }

  Workers& worker;
  const Listener listener;
  std::unique_ptr<Handles> handles;
  std::vector<std::shared_ptr<const void>> kept;
  std::vector<Record*> reported;
  // Spares a stop the questions that still wait for the worker.
  std::shared_ptr<std::atomic<bool>> is_closed = std::make_shared<std::atomic<bool>>(false);
};

Client::Client(Loop& loop, Workers& worker, const protocols::kafka::ClientConfig& config, Listener listener)
    : state_(std::make_unique<State>(loop, worker, config, std::move(listener))) {}

Client::~Client() {
  *state_->is_closed = true;
  purge();
  state_->handles->events.reset();
  auto handles = std::make_shared<std::unique_ptr<Handles>>(std::move(state_->handles));
  state_->worker.run([handles, kept = std::move(state_->kept)] { handles->reset(); }, [](const auto&) {});
}

void Client::produce(Topic& topic, std::span<Record> records) {
  if (topic.handle == nullptr) {
    Handles& handles = *state_->handles;
    topic.handle = rd_kafka_topic_new(handles.producer.get(), topic.name.c_str(), nullptr);
    ROLLWAY_CHECK(topic.handle != nullptr);
    handles.topics.emplace_back(topic.handle);
  }
  // Where it must go: its own partition, RD_KAFKA_PARTITION_UA for its key's, or kAnywhere.
  constexpr int32_t kAnywhere = -2;
  const auto place_of = [](const Record& record) {
    const RecordAttributes* attributes = record.attributes;
    if (attributes != nullptr && attributes->partition >= 0) return attributes->partition;
    return record.has_key() ? RD_KAFKA_PARTITION_UA : kAnywhere;
  };
  const auto is_plain = [](const Record& record) {
    return record.attributes == nullptr ||
           (record.attributes->timestamp == 0 && record.attributes->headers.empty());
  };
  const Instant at = records.front().flight->started;
  if (topic.partition_bytes >= kStickyBytes || at - topic.partition_chosen_at >= kStickyTime)
    topic.partition = -1;

  while (!records.empty()) {
    const int32_t place = place_of(records.front());
    const bool is_choosing = place == kAnywhere && topic.partition < 0;
    const int32_t partition = place == kAnywhere ? topic.partition : place;
    size_t count = 1;
    last_choice = -1;
    if (is_plain(records.front())) {
      const size_t most = is_choosing ? 1 : std::min(records.size(), kMessagesPerCall);
      while (count < most && is_plain(records[count]) && place_of(records[count]) == place) ++count;
      state_->produce_many(topic, partition, records.first(count));
    } else {
      state_->produce_one(topic, partition, records.data());
    }
    if (is_choosing) {
      topic.partition = last_choice;
      topic.partition_bytes = 0;
      topic.partition_chosen_at = at;
    }
    for (const Record& record : records.first(count)) topic.partition_bytes += record.value.size();
    records = records.subspan(count);
  }
}

void Client::drain() { state_->drain(); }

void Client::purge() {
  rd_kafka_purge(state_->handles->producer.get(),
                 RD_KAFKA_PURGE_F_QUEUE | RD_KAFKA_PURGE_F_INFLIGHT | RD_KAFKA_PURGE_F_NON_BLOCKING);
}

void Client::ping(std::function<void(bool has_answer)> answer) {
  // Asked about neither one topic nor all, librdkafka may have the broker create those in its cache.
  const std::vector<TopicHandle>& topics = state_->handles->topics;
  ask(
      [topic = topics.empty() ? nullptr
                              : topics.front().get()](rd_kafka_t* producer) -> protocols::kafka::TopicInfos {
        const rd_kafka_metadata_t* given = nullptr;
        if (rd_kafka_metadata(producer, topic == nullptr ? 1 : 0, topic, &given, kPingMillis) != 0)
          return std::nullopt;
        const protocols::kafka::MetadataHandle metadata(given);
        return std::vector<protocols::kafka::TopicInfo>();
      },
      [answer = std::move(answer)](const protocols::kafka::TopicInfos& found) { answer(found.has_value()); });
}

void Client::list(Answer answer) { ask(protocols::kafka::list_topics, std::move(answer)); }

void Client::describe(std::vector<std::string> names, Answer answer) {
  ask([names = std::move(names)](
          rd_kafka_t* producer) { return protocols::kafka::describe_topics(producer, names); },
      std::move(answer));
}

// The worker's one thread keeps this ahead of the job that destroys the producer.
void Client::ask(std::function<protocols::kafka::TopicInfos(rd_kafka_t*)> question, Answer answer) {
  const auto found = std::make_shared<protocols::kafka::TopicInfos>();
  state_->worker.run(
      [producer = state_->handles->producer.get(), is_closed = state_->is_closed,
       question = std::move(question), found] {
        if (!*is_closed) *found = question(producer);
      },
      [found, answer = std::move(answer)](const auto&) { answer(*found); });
}

void Client::keep_until_closed(std::shared_ptr<const void> memory) {
  state_->kept.push_back(std::move(memory));
}

}  // namespace rollway::sinks::kafka
