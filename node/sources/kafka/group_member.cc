#include "node/sources/kafka/group_member.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>

#include "node/protocols/kafka/library.h"
#include "shared/event/batch.h"
#include "shared/log/log.h"

namespace rollway::sources::kafka {
namespace {

constexpr size_t kBatchBytes = 256 * kKiB;
constexpr Millis kTick = 250ms;
// How long partitions that must be given up wait for acknowledgements, and then for the commit.
constexpr Millis kDrainTimeout = 10s;
constexpr Millis kCommitTimeout = 2s;
// Brokers close idle connections, which is no trouble. A real fault is reported again and again.
constexpr Millis kFaultExpiry = 35s;

std::string_view view(const void* data, size_t size) { return {static_cast<const char*>(data), size}; }

void read_headers(const rd_kafka_message_t& message, std::vector<protocols::kafka::Header>& headers) {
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

using Errors = std::vector<std::pair<int, std::string>>;

// Some errors of a partition, such as the deletion of its topic, come only through a callback. It runs inside
// the call that takes records, and adds them to `errors`.
protocols::kafka::ClientHandle open_consumer(const protocols::kafka::ClientConfig& config, Errors& errors) {
  protocols::kafka::ConfHandle conf(rd_kafka_conf_new());
  rd_kafka_conf_set_opaque(conf.get(), &errors);
  rd_kafka_conf_set_error_cb(conf.get(), [](rd_kafka_t*, int error, const char* why, void* opaque) {
    static_cast<Errors*>(opaque)->emplace_back(error, why);
  });
  rd_kafka_conf_set_events(conf.get(),
                           RD_KAFKA_EVENT_REBALANCE | RD_KAFKA_EVENT_OFFSET_COMMIT | RD_KAFKA_EVENT_ERROR);
  protocols::kafka::ClientHandle client =
      protocols::kafka::open_handle(RD_KAFKA_CONSUMER, std::move(conf), config);
  rd_kafka_poll_set_consumer(client.get());
  return client;
}

int64_t first_offset(const StartPositions::Start& start) {
  using enum StartPositions::From;
  if (start.from == kOffset) return start.offset;
  return start.from == kEnd ? RD_KAFKA_OFFSET_END : RD_KAFKA_OFFSET_BEGINNING;
}

}  // namespace

struct GroupMember::Handles {
  explicit Handles(const protocols::kafka::ClientConfig& config) : client(open_consumer(config, *errors)) {}

  rd_kafka_t* get() const { return client.get(); }

  std::shared_ptr<Errors> errors = std::make_shared<Errors>();
  protocols::kafka::ClientHandle client;
  std::optional<protocols::kafka::Queue> group;
  std::optional<protocols::kafka::Queue> records;
  // Spares a stop the questions that still wait for the worker.
  std::shared_ptr<std::atomic<bool>> is_closed = std::make_shared<std::atomic<bool>>(false);
};

GroupMember::GroupMember(Loop& loop, Workers& worker, const protocols::kafka::ClientConfig& config,
                         std::shared_ptr<StartPositions> starts, Listener listener)
    : worker_(worker),
      config_(config),
      starts_(std::move(starts)),
      listener_(std::move(listener)),
      handles_(std::make_unique<Handles>(config)),
      timer_(loop),
      retry_(loop) {
  handles_->group.emplace(rd_kafka_queue_get_consumer(handles_->get()), loop, [this] { serve_group(); });
  handles_->records.emplace(rd_kafka_queue_new(handles_->get()), loop, [this] {
    if (!on_left_) listener_.on_records();
  });
}

GroupMember::~GroupMember() {
  *handles_->is_closed = true;
  // librdkafka cannot end while a rebalance is unanswered.
  if (revoke_deadline_ || offered_) rd_kafka_assign(handles_->get(), nullptr);
  handles_->records.reset();
  handles_->group.reset();
  // The worker's one thread keeps this behind the jobs that use the client.
  worker_.run([client = std::make_shared<protocols::kafka::ClientHandle>(std::move(handles_->client)),
               errors = handles_->errors] { client->reset(); },
              [](const auto&) {});
}

void GroupMember::join(std::vector<std::string> topics) {
  topics_ = std::move(topics);
  subscribe();
  tick();
}

void GroupMember::subscribe() {
  const auto is_prepared = std::make_shared<bool>();
  worker_.run([client = handles_->get(), is_closed = handles_->is_closed, starts = starts_,
               is_prepared] { *is_prepared = !*is_closed && starts->prepare(client); },
              lifetime_.guard([this, is_prepared](const auto&) {
                if (on_left_) return;
                if (!*is_prepared) return retry_.start(kTick, [this] { subscribe(); });
                const protocols::kafka::PartitionList list(rd_kafka_topic_partition_list_new(0));
                for (const std::string& topic : topics_)
                  rd_kafka_topic_partition_list_add(list.get(), topic.c_str(), RD_KAFKA_PARTITION_UA);
                if (rd_kafka_subscribe(handles_->get(), list.get()) != RD_KAFKA_RESP_ERR_NO_ERROR)
                  note_fault("topics: a pattern is not a regular expression that librdkafka reads",
                             Instant::max());
              }));
}

Callback GroupMember::read(const std::function<void(const FetchedRecord&)>& take) {
  // News of a recreated topic must be seen before that topic's records.
  serve_group();
  if (!assigned_ || revoke_deadline_ || is_broken_) return nullptr;
  const auto lent = std::make_shared<Lent>();
  auto current = assigned_->end();
  int64_t* lent_end = nullptr;
  size_t bytes = 0;
  while (bytes < kBatchBytes) {
    const protocols::kafka::Owned<rd_kafka_message_t, rd_kafka_message_destroy> message(
        rd_kafka_consume_queue(handles_->records->get(), 0));
    if (!message) break;
    const bool is_end = message->err == RD_KAFKA_RESP_ERR__PARTITION_EOF;
    if (message->err != RD_KAFKA_RESP_ERR_NO_ERROR && !is_end) {
      const std::string where =
          message->rkt == nullptr ? "" : fmt::format("topic {}: ", rd_kafka_topic_name(message->rkt));
      note_error(message->err, where + rd_kafka_message_errstr(message.get()));
      continue;
    }
    const std::string_view topic = rd_kafka_topic_name(message->rkt);
    if (current == assigned_->end() || current->first.number != message->partition ||
        current->first.topic != topic) {
      current = assigned_->find({std::string(topic), message->partition});
      lent_end = nullptr;
      if (current == assigned_->end()) continue;
    }
    auto& [partition, position] = *current;
    const bool has_moved = message->offset != position.next;
    if (has_moved || !position.has_begun) move_to(partition, position, message->offset);
    if (lent_end == nullptr && (has_moved || !is_end)) lent_end = &lent->ends[partition];
    if (is_end) {
      // Committed in its turn, so that a loss is not counted again.
      if (has_moved) *lent_end = message->offset;
      position.is_behind = false;
      continue;
    }
    read_headers(*message, headers_);
    take({topic, message->partition, message->offset, rd_kafka_message_timestamp(message.get(), nullptr),
          view(message->key, message->key_len), view(message->payload, message->len), headers_});
    *lent_end = position.next = message->offset + 1;
    bytes += message->len + message->key_len + sizeof(Event);
  }
  if (bytes > 0) fault_until_ = {};
  for (auto& [error, why] : std::exchange(*handles_->errors, {})) note_error(error, std::move(why));
  if (lent->ends.empty()) return nullptr;
  lent_.push_back(lent);
  lent->is_safe = bytes == 0;
  if (lent->is_safe) return nullptr;
  return [lent] { lent->is_safe = true; };
}

// Reading begins or goes on at `offset`, which may not be the one expected.
void GroupMember::move_to(const Partition& partition, Position& position, int64_t offset) {
  // Compaction and transactions also leave offsets out, but only deletion moves a partition's first offset.
  int64_t first = -1;
  int64_t end = -1;
  rd_kafka_get_watermark_offsets(handles_->get(), partition.topic.c_str(), partition.number, &first, &end);
  const int64_t lost = position.next < 0 ? 0 : std::min(first, offset) - position.next;
  const std::string& group = config_.properties.at("group.id");
  if (lost > 0) {
    log::warning("Kafka group {}: {} records of topic {}, partition {}, were deleted before they were read",
                 group, lost, partition.topic, partition.number);
    listener_.on_lost(static_cast<uint64_t>(lost));
  } else if (offset < position.next) {
    log::warning("Kafka group {}: topic {}, partition {}, has no offset {}; reading on from {}", group,
                 partition.topic, partition.number, position.next, offset);
  }
  // With no offset stored, the next reader would start at a later end.
  if (!position.has_begun) safe_[partition] = offset;
  position.has_begun = true;
  position.next = offset;
}

void GroupMember::leave(Callback done) {
  on_left_ = std::move(done);
  leave_deadline_ = now() + (lent_.empty() ? 0ms : kDrainTimeout) + 2 * kCommitTimeout;
  if (offered_) assign({});
  rd_kafka_error_t* const error = rd_kafka_consumer_close_queue(handles_->get(), handles_->group->get());
  if (error != nullptr) leave_deadline_ = now();
  rd_kafka_error_destroy(error);
  timer_.start(0ms, [this] { tick(); });
}

void GroupMember::skip_drain() {
  skips_drain_ = true;
  leave_deadline_ = std::min(leave_deadline_, now() + kCommitTimeout);
}

std::optional<size_t> GroupMember::partitions() const {
  return assigned_ ? std::optional(assigned_->size()) : std::nullopt;
}

bool GroupMember::is_caught_up() const {
  return assigned_ && !is_broken_ && std::none_of(assigned_->begin(), assigned_->end(), [](const auto& one) {
           return one.second.is_behind;
         });
}

std::string GroupMember::trouble() const {
  const std::string& cause = now() < fault_until_ ? fault_ : topic_trouble_;
  return cause + (cause.empty() || commit_trouble_.empty() ? "" : "; ") + commit_trouble_;
}

void GroupMember::tick() {
  // Polling is also what tells librdkafka that this member is alive.
  serve_group();
  advance();
  if (on_left_ && (rd_kafka_consumer_closed(handles_->get()) != 0 || now() >= leave_deadline_)) {
    std::exchange(on_left_, nullptr)();
    return;
  }
  timer_.start(on_left_ || revoke_deadline_ ? 10ms : kTick, [this] { tick(); });
}

void GroupMember::serve_group() {
  while (const protocols::kafka::EventHandle event = handles_->group->poll()) {
    const rd_kafka_resp_err_t error = rd_kafka_event_error(event.get());
    const rd_kafka_event_type_t type = rd_kafka_event_type(event.get());
    if (type == RD_KAFKA_EVENT_REBALANCE && error == RD_KAFKA_RESP_ERR__ASSIGN_PARTITIONS) {
      const rd_kafka_topic_partition_list_t* list = rd_kafka_event_topic_partition_list(event.get());
      offered_.emplace();
      for (const rd_kafka_topic_partition_t& one : std::span(list->elems, list->cnt))
        offered_->push_back({one.topic, one.partition});
      on_left_ ? assign({}) : plan_assignment();
    } else if (type == RD_KAFKA_EVENT_REBALANCE) {
      offered_.reset();
      planning_.reset();
      revoke_deadline_ = now() + kDrainTimeout;
    } else if (type == RD_KAFKA_EVENT_OFFSET_COMMIT) {
      finish_commit(error, rd_kafka_event_topic_partition_list(event.get()));
    } else if (type == RD_KAFKA_EVENT_ERROR) {
      note_error(error, protocols::kafka::error_text(event.get()));
    }
  }
}

void GroupMember::plan_assignment() {
  if (!offered_) return;
  const auto plan = std::make_shared<std::optional<StartPositions::Plan>>();
  worker_.run(
      [client = handles_->get(), is_closed = handles_->is_closed, starts = starts_, partitions = *offered_,
       plan] {
        if (!*is_closed) *plan = starts->plan(client, partitions);
      },
      planning_.emplace().guard([this, plan](const auto&) {
        if (*plan) return assign(**plan);
        if (now() >= fault_until_)
          note_fault("cannot fetch the group's offsets; trying again", now() + kFaultExpiry);
        retry_.start(kTick, [this] { plan_assignment(); });
      }));
}

void GroupMember::assign(const StartPositions::Plan& plan) {
  offered_.reset();
  planning_.reset();
  assigned_.emplace();
  const protocols::kafka::PartitionList list(rd_kafka_topic_partition_list_new(0));
  for (const auto& [partition, start] : plan.starts) {
    const char* const topic = partition.topic.c_str();
    const protocols::kafka::QueueHandle queue(
        rd_kafka_queue_get_partition(handles_->get(), topic, partition.number));
    rd_kafka_queue_forward(queue.get(), handles_->records->get());
    rd_kafka_topic_partition_list_add(list.get(), topic, partition.number)->offset = first_offset(start);
    assigned_->emplace(partition, Position{start, start.offset});
  }
  rd_kafka_assign(handles_->get(), list.get());
  fault_until_ = {};
  commit_trouble_.clear();
  topic_trouble_ = plan.trouble;
  if (!on_left_) listener_.on_records();
}

void GroupMember::unassign() {
  rd_kafka_assign(handles_->get(), nullptr);
  revoke_deadline_.reset();
  assigned_.reset();
  lent_.clear();
  safe_.clear();
  committing_.clear();
  // What is in the queue is no longer this member's.
  while (handles_->records->poll()) {
  }
}

void GroupMember::advance() {
  for (; !lent_.empty() && lent_.front()->is_safe; lent_.pop_front()) {
    for (const auto& [partition, end] : lent_.front()->ends) safe_[partition] = end;
  }
  if (!safe_.empty() && committing_.empty()) commit();
  if (!revoke_deadline_) return;
  const bool is_drained = lent_.empty() || skips_drain_ || now() >= *revoke_deadline_;
  if (is_drained && (committing_.empty() || now() >= *revoke_deadline_ + kCommitTimeout)) unassign();
}

void GroupMember::commit() {
  const protocols::kafka::PartitionList list(rd_kafka_topic_partition_list_new(0));
  for (const auto& [partition, end] : safe_) {
    rd_kafka_topic_partition_t& entry =
        *rd_kafka_topic_partition_list_add(list.get(), partition.topic.c_str(), partition.number);
    entry.offset = end;
    const std::string& id = assigned_->at(partition).start.topic_id;
    if (id.empty()) continue;
    // The list frees it.
    const std::string note = std::string(kTopicIdPrefix) + id;
    entry.metadata = strdup(note.c_str());
    entry.metadata_size = note.size();
  }
  committing_ = std::exchange(safe_, {});
  const rd_kafka_resp_err_t error =
      rd_kafka_commit_queue(handles_->get(), list.get(), handles_->group->get(), nullptr, nullptr);
  if (error != RD_KAFKA_RESP_ERR_NO_ERROR) finish_commit(error, nullptr);
}

void GroupMember::finish_commit(int error, const rd_kafka_topic_partition_list_t* results) {
  Offsets offsets = std::exchange(committing_, {});
  if (offsets.empty()) return;
  // A commit counts as a success if any of its partitions does.
  for (int i = 0; results != nullptr && i < results->cnt && error == 0; ++i) error = results->elems[i].err;
  if (error != 0) {
    std::string why =
        fmt::format("cannot commit offsets: {}; records will be read again if their partition changes hands",
                    rd_kafka_err2str(static_cast<rd_kafka_resp_err_t>(error)));
    if (why != commit_trouble_) log::warning("Kafka group {}: {}", config_.properties.at("group.id"), why);
    commit_trouble_ = std::move(why);
    listener_.on_commit_failed();
    // It is tried again, but not for partitions that are being given up.
    if (!revoke_deadline_) safe_.merge(offsets);
    return;
  }
  // What kept commits from working, such as a lost permission, is over.
  if (!std::exchange(commit_trouble_, "").empty()) fault_until_ = {};
  std::map<Partition, std::string> first_commits;
  for (const auto& [partition, end] : offsets) {
    StartPositions::Start& start = assigned_->at(partition).start;
    if (std::exchange(start.from, StartPositions::From::kOffset) == StartPositions::From::kEnd)
      first_commits.emplace(partition, start.topic_id);
  }
  if (!first_commits.empty())
    worker_.run([starts = starts_, first_commits] { starts->note_committed(first_commits); },
                [](const auto&) {});
}

void GroupMember::note_error(int error, std::string why) {
  std::array<char, 512> cause{};
  if (rd_kafka_fatal_error(handles_->get(), cause.data(), cause.size()) != RD_KAFKA_RESP_ERR_NO_ERROR)
    return note_broken(true, error == RD_KAFKA_RESP_ERR__FATAL ? why : cause.data());
  switch (error) {
    case RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN:
      return;
    // From ops/cmake/librdkafka: a topic has a new id, so the offsets in use are another topic's.
    case RD_KAFKA_RESP_ERR__INCONSISTENT:
      return note_broken(false, why);
    case RD_KAFKA_RESP_ERR__AUTHENTICATION:
    case RD_KAFKA_RESP_ERR__SSL:
      return note_fault(protocols::kafka::explain_login_failure(config_, why), now() + kFaultExpiry);
    default:
      // These are reported only once.
      const bool lasts = error == RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED ||
                         error == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART || (error > 0 && !assigned_);
      if (lasts || fault_until_ != Instant::max())
        note_fault(std::move(why), lasts ? Instant::max() : now() + kFaultExpiry);
  }
}

void GroupMember::note_fault(std::string why, Instant until) {
  if (why != fault_ || now() >= fault_until_)
    log::warning("Kafka group {}: {}", config_.properties.at("group.id"), why);
  fault_ = std::move(why);
  fault_until_ = until;
}

void GroupMember::note_broken(bool is_fatal, const std::string& why) {
  if (on_left_) {
    if (is_fatal) leave_deadline_ = now();
  } else if (!std::exchange(is_broken_, true)) {
    listener_.on_broken(is_fatal, why);
  }
}

}  // namespace rollway::sources::kafka
