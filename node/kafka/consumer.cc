#include "node/kafka/consumer.h"

#include <deque>
#include <map>
#include <set>

#include "node/kafka/library.h"
#include "shared/base/log.h"

namespace rollway::kafka {
namespace {

constexpr size_t kBatchBytes = 256 * kKiB;
constexpr Millis kTick = 250ms;
// How long partitions that must be given up wait for acknowledgements, and then for the commit.
constexpr Millis kDrain = 10s;
constexpr Millis kLastWord = 2s;
// Brokers close idle connections, which is no trouble. A real fault is reported again and again.
constexpr Millis kFaultLife = 35s;

using Partition = std::pair<std::string, int32_t>;
using Offsets = std::map<Partition, int64_t>;
using PartitionList = Owned<rd_kafka_topic_partition_list_t, rd_kafka_topic_partition_list_destroy>;

std::string_view view(const void* data, size_t size) { return {static_cast<const char*>(data), size}; }

void read_headers(const rd_kafka_message_t& message, std::vector<Header>& headers) {
  headers.clear();
  rd_kafka_headers_t* all = nullptr;
  if (rd_kafka_message_headers(&message, &all) != RD_KAFKA_RESP_ERR_NO_ERROR) return;
  const char* name = nullptr;
  const void* value = nullptr;
  size_t size = 0;
  while (rd_kafka_header_get_all(all, headers.size(), &name, &value, &size) == RD_KAFKA_RESP_ERR_NO_ERROR) {
    headers.push_back({name, view(value, size)});
  }
}

ClientHandle open_consumer(const ClientConfig& config) {
  ConfHandle conf(rd_kafka_conf_new());
  rd_kafka_conf_set_events(conf.get(),
                           RD_KAFKA_EVENT_REBALANCE | RD_KAFKA_EVENT_OFFSET_COMMIT | RD_KAFKA_EVENT_ERROR);
  ClientHandle client = open_handle(RD_KAFKA_CONSUMER, std::move(conf), config);
  rd_kafka_poll_set_consumer(client.get());
  return client;
}

}  // namespace

class Consumer::Member {
 public:
  Member(Loop& loop, Workers& worker, const ClientConfig& config)
      : worker_(worker), config_(config), client_(open_consumer(config)), timer_(loop) {
    group_.emplace(rd_kafka_queue_get_consumer(client_.get()), loop, [this] { serve_group(); });
    records_.emplace(rd_kafka_queue_new(client_.get()), loop, [this] {
      if (on_records_) on_records_();
    });
  }

  ~Member() {
    // librdkafka cannot end while a rebalance is unanswered.
    if (revoked_until_) rd_kafka_assign(client_.get(), nullptr);
    records_.reset();
    group_.reset();
    worker_.run([client = std::make_shared<ClientHandle>(std::move(client_))] { client->reset(); },
                [](const auto&) {});
  }

  void join(const std::vector<std::string>& topics, Callback on_records) {
    on_records_ = std::move(on_records);
    const PartitionList list(rd_kafka_topic_partition_list_new(0));
    for (const std::string& topic : topics)
      rd_kafka_topic_partition_list_add(list.get(), topic.c_str(), RD_KAFKA_PARTITION_UA);
    if (rd_kafka_subscribe(client_.get(), list.get()) != RD_KAFKA_RESP_ERR_NO_ERROR) {
      note_fault("topics: a pattern is not a regular expression that librdkafka reads", Instant::max());
    }
    tick();
  }

  Callback read(const std::function<void(const Fetched&)>& take) {
    const auto lent = std::make_shared<Lent>();
    auto last = lent->ends.end();
    for (size_t bytes = 0; bytes < kBatchBytes && !revoked_until_;) {
      const Owned<rd_kafka_message_t, rd_kafka_message_destroy> message(
          rd_kafka_consume_queue(records_->get(), 0));
      if (!message) break;
      const std::string_view topic = message->rkt == nullptr ? "" : rd_kafka_topic_name(message->rkt);
      if (message->err == RD_KAFKA_RESP_ERR__PARTITION_EOF) {
        behind_.erase({std::string(topic), message->partition});
        anchor({std::string(topic), message->partition}, message->offset);
      } else if (message->err != RD_KAFKA_RESP_ERR_NO_ERROR) {
        note_fault(rd_kafka_message_errstr(message.get()), now() + kFaultLife);
      } else {
        read_headers(*message, headers_);
        take({topic, message->partition, message->offset, rd_kafka_message_timestamp(message.get(), nullptr),
              view(message->key, message->key_len), view(message->payload, message->len), headers_});
        if (last == lent->ends.end() || last->first.second != message->partition ||
            last->first.first != topic) {
          last = lent->ends.try_emplace({std::string(topic), message->partition}).first;
          anchor(last->first, message->offset);
        }
        last->second = message->offset + 1;
        bytes += message->len + message->key_len + sizeof(Event);
      }
    }
    if (lent->ends.empty()) return nullptr;
    fault_until_ = {};
    lent_.push_back(lent);
    return [lent] { lent->is_safe = true; };
  }

  void leave(Callback done) {
    on_records_ = nullptr;
    on_left_ = std::move(done);
    leave_by_ = now() + (lent_.empty() ? 0ms : kDrain) + 2 * kLastWord;
    rd_kafka_error_destroy(rd_kafka_consumer_close_queue(client_.get(), group_->get()));
  }

  void hurry() {
    is_hurried_ = true;
    leave_by_ = std::min(leave_by_, now() + kLastWord);
  }

  bool is_caught_up() const { return partitions_.has_value() && behind_.empty(); }

  void report(Json& status) const {
    status.set("partitions", partitions_.value_or(0));
    if (now() < fault_until_) status.set("trouble", fault_);
  }

 private:
  struct Lent {
    Offsets ends;
    bool is_safe = false;
  };

  // Commits where reading began. With no offset stored, the next reader would start at a later end.
  void anchor(const Partition& partition, int64_t offset) {
    if (unanchored_.erase(partition) > 0) safe_[partition] = offset;
  }

  void tick() {
    // Polling is also what tells librdkafka that this member is alive.
    serve_group();
    advance();
    if (on_left_ && (rd_kafka_consumer_closed(client_.get()) != 0 || now() >= leave_by_)) {
      std::exchange(on_left_, nullptr)();
      return;
    }
    timer_.start(on_left_ || revoked_until_ ? 10ms : kTick, [this] { tick(); });
  }

  void serve_group() {
    while (const EventHandle event = group_->poll()) {
      const rd_kafka_resp_err_t error = rd_kafka_event_error(event.get());
      const rd_kafka_event_type_t type = rd_kafka_event_type(event.get());
      if (type == RD_KAFKA_EVENT_REBALANCE && error == RD_KAFKA_RESP_ERR__ASSIGN_PARTITIONS) {
        take_partitions(*rd_kafka_event_topic_partition_list(event.get()));
      } else if (type == RD_KAFKA_EVENT_REBALANCE) {
        revoked_until_ = now() + kDrain;
      } else if (type == RD_KAFKA_EVENT_OFFSET_COMMIT) {
        // A failed commit is tried again, but not for partitions that are being given up.
        if (error != RD_KAFKA_RESP_ERR_NO_ERROR && !revoked_until_) safe_.merge(committing_);
        committing_.clear();
      } else if (error == RD_KAFKA_RESP_ERR__AUTHENTICATION || error == RD_KAFKA_RESP_ERR__SSL) {
        note_fault(explain_login_failure(config_, error_text(event.get())), now() + kFaultLife);
      } else if (type == RD_KAFKA_EVENT_ERROR && error != RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN) {
        // A topic that is missing or forbidden is reported only once.
        const bool lasts = error > RD_KAFKA_RESP_ERR_NO_ERROR && !partitions_;
        note_fault(error_text(event.get()), lasts ? Instant::max() : now() + kFaultLife);
      }
    }
  }

  void take_partitions(const rd_kafka_topic_partition_list_t& list) {
    for (const rd_kafka_topic_partition_t& one : std::span(list.elems, list.cnt)) {
      const QueueHandle queue(rd_kafka_queue_get_partition(client_.get(), one.topic, one.partition));
      rd_kafka_queue_forward(queue.get(), records_->get());
      behind_.emplace(one.topic, one.partition);
    }
    unanchored_ = behind_;
    rd_kafka_assign(client_.get(), &list);
    partitions_ = list.cnt;
    fault_until_ = {};
  }

  void advance() {
    for (; !lent_.empty() && lent_.front()->is_safe; lent_.pop_front()) {
      for (const auto& [partition, end] : lent_.front()->ends) safe_[partition] = end;
    }
    if (!safe_.empty() && committing_.empty()) commit();
    if (!revoked_until_) return;
    const bool is_drained = lent_.empty() || is_hurried_ || now() >= *revoked_until_;
    if (!is_drained || (!committing_.empty() && now() < *revoked_until_ + kLastWord)) return;
    rd_kafka_assign(client_.get(), nullptr);
    revoked_until_.reset();
    partitions_.reset();
    lent_.clear();
    safe_.clear();
    committing_.clear();
    behind_.clear();
    // The queue signals only when it stops being empty, and what is in it is no longer this member's.
    while (records_->poll()) {
    }
  }

  void commit() {
    const PartitionList list(rd_kafka_topic_partition_list_new(0));
    for (const auto& [partition, end] : safe_) {
      rd_kafka_topic_partition_list_add(list.get(), partition.first.c_str(), partition.second)->offset = end;
    }
    if (rd_kafka_commit_queue(client_.get(), list.get(), group_->get(), nullptr, nullptr) == 0)
      committing_.swap(safe_);
  }

  void note_fault(std::string why, Instant until) {
    if (why != fault_ || now() >= fault_until_)
      log::warning("Kafka group {}: {}", config_.properties.at("group.id"), why);
    fault_ = std::move(why);
    fault_until_ = until;
  }

  Workers& worker_;
  const ClientConfig config_;
  ClientHandle client_;
  std::optional<Queue> group_;
  std::optional<Queue> records_;
  Timer timer_;
  Callback on_records_;
  Callback on_left_;
  Instant leave_by_;
  bool is_hurried_ = false;

  std::optional<int> partitions_;
  std::set<Partition> behind_;
  std::set<Partition> unanchored_;
  std::optional<Instant> revoked_until_;
  std::deque<std::shared_ptr<Lent>> lent_;
  Offsets safe_;
  Offsets committing_;
  std::vector<Header> headers_;
  std::string fault_;
  Instant fault_until_;
};

Consumer::Consumer(Loop& loop, Workers& worker, const ClientConfig& config)
    : member_(std::make_unique<Member>(loop, worker, config)) {}
Consumer::~Consumer() = default;

void Consumer::join(const std::vector<std::string>& topics, Callback on_records) {
  member_->join(topics, std::move(on_records));
}
Callback Consumer::read(const std::function<void(const Fetched&)>& take) { return member_->read(take); }
void Consumer::leave(Callback done) { member_->leave(std::move(done)); }
void Consumer::hurry() { member_->hurry(); }
bool Consumer::is_caught_up() const { return member_->is_caught_up(); }
void Consumer::report(Json& status) const { member_->report(status); }

}  // namespace rollway::kafka
