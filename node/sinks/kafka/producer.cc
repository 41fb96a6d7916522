#include "node/sinks/kafka/producer.h"

#include <algorithm>

#include "shared/log/log.h"

namespace rollway::sinks::kafka {
namespace {

constexpr Millis kTick = 500ms;
constexpr Millis kRetryDelay = 500ms;
constexpr Millis kMinClientLife = 1s;
// A client that has lasted this long has got over the fatal error of the one before it.
constexpr Millis kHealthyClientLife = 3s;
// How long a topic may answer only with errors before its events are set aside.
constexpr Millis kTopicErrorTimeout = 5s;

bool is_forbidden(const protocols::kafka::TopicInfo& info) {
  return info.state == protocols::kafka::TopicInfo::State::kHidden || !info.may_write;
}

void reject_blocked(const Topic& topic, Record& record) {
  record.flight->reject(record, *rejection_cause(topic.block->result, topic.name, record, topic.block->why));
}

}  // namespace

Producer::Producer(Loop& loop, Workers& worker, protocols::kafka::ClientConfig config)
    : loop_(loop),
      worker_(worker),
      config_(std::move(config)),
      topics_(config_.creates_topics()),
      timer_(loop),
      client_(open_client()) {}

Producer::~Producer() {
  for (auto& [serial, flight] : flights_) client_->keep_until_closed(std::move(flight));
  for (auto& [name, topic] : topics_) hand_over_given_up(topic);
}

std::unique_ptr<Client> Producer::open_client() {
  opened_at_ = now();
  return std::make_unique<Client>(
      loop_, worker_, config_,
      Client::Listener{[this](const Client::Report& report) { on_report(report); },
                       [this](Fault fault, const std::string& why) { on_fault(fault, why); },
                       [this] { settle(); }});
}

std::string Producer::trouble() const {
  return fatal_error_.empty() ? connection_.trouble(config_) : fatal_error_ + "; starting a new producer";
}

void Producer::send(const std::shared_ptr<InFlightDelivery>& flight) {
  flight->serial = next_serial_++;
  flights_.emplace(flight->serial, flight);
  for (std::span<Record> rest = flight->records; !rest.empty();) {
    Topic* const topic = rest.front().topic;
    size_t count = 1;
    while (count < rest.size() && rest[count].topic == topic) ++count;
    if (topic != nullptr) send_or_reject(*topic, rest.first(count));
    rest = rest.subspan(count);
  }
  settle();
}

// Refuses the records that Kafka would, and sends the others.
void Producer::send_or_reject(Topic& topic, std::span<Record> records) {
  if (topic.block) {
    for (Record& record : records) reject_blocked(topic, record);
    return;
  }
  const Instant at = records.front().flight->started;
  size_t start = 0;
  if (topic.predictor && topic.predictor->refresh(at)) {
    for (size_t i = 0; i < records.size(); ++i) {
      const std::optional<ProduceResult> result = topic.predictor->predict(records[i], at);
      if (!result) continue;
      enqueue(topic, records.subspan(start, i - start));
      records[i].flight->reject(records[i], *rejection_cause(*result, topic.name, records[i], ""));
      start = i + 1;
    }
  }
  enqueue(topic, records.subspan(start));
}

void Producer::enqueue(Topic& topic, std::span<Record> records) {
  if (records.empty()) return;
  if (topic.is_flowing() &&
      topics_.admit(topic, records.front().flight->started) == TopicTable::Admission::kSend)
    return produce(topic, records);
  for (Record& record : records) topic.backlog.insert(topic.backlog.end(), &record);
  backlogged_.insert(&topic);
}

void Producer::produce(Topic& topic, std::span<Record> records) {
  if (topic.outstanding == 0) topic.progressed_at = now();
  topic.outstanding += records.size();
  outstanding_ += records.size();
  client_->produce(topic, records);
}

// Sends on a slowed topic's backlog, once all that was ahead of it has been reported.
void Producer::send_backlog(Topic& topic) {
  using enum TopicTable::Admission;
  if (topic.block) {
    for (Record* record : std::exchange(topic.backlog, {})) reject_blocked(topic, *record);
    return;
  }
  const Instant at = now();
  if (topic.outstanding > 0 || renewal_ == Renewal::kForFault || at < topic.retry_at) return;
  switch (topics_.admit(topic, at)) {
    case kSend:
      for (Record* record : topic.take_sendable()) produce(topic, {record, 1});
      break;
    case kReject:
      for (const Refusal refusal = TopicTable::unlisted(topic.name); Record* record : topic.take_sendable())
        record->flight->reject(*record, refusal);
      break;
    case kNeedsList:
      refresh_list();
      break;
    case kWait:
      break;
  }
}

void Producer::on_report(const Client::Report& report) {
  const std::span<Record* const> records = report.records;
  if (records.front()->topic == nullptr) {
    // They are dead letters already. That Kafka has now answered for them lets the topic be tried again.
    Topic& topic = *topics_.find(report.topic);
    topic.timed_out -= records.size();
    if (topic.timed_out == 0) topic.timed_out_deliveries.clear();
    if (report.result == ProduceResult::kDelivered) topic.note_delivered();
    return;
  }
  Topic& topic = *records.front()->topic;
  topic.outstanding -= records.size();
  outstanding_ -= records.size();
  topic.progressed_at = now();
  topics_.note_result(topic, report.result);
  if (report.result != ProduceResult::kDelivered) return on_failure(topic, report);

  if (topic.predictor) topic.predictor->note_accepted(records, epoch_millis());
  for (Record* record : records) record->flight->deliver(*record);
  topic.note_delivered();
  const bool had_trouble = !is_reachable() || !fatal_error_.empty();
  connection_.note_delivery();
  if (renewal_ != Renewal::kForFault) fatal_error_.clear();
  if (had_trouble) notify();
}

void Producer::on_failure(Topic& topic, const Client::Report& report) {
  const auto& [name, records, result, why, is_each_at_fault] = report;
  topic.partition = -1;
  if (fails_whole_request(result) && !is_each_at_fault) {
    topic.halve_send_limit(records, result);
    topic.backlog.insert(records.begin(), records.end());
    backlogged_.insert(&topic);
    return;
  }
  if (result == ProduceResult::kBadTimestamp || result == ProduceResult::kInvalid) {
    if (!topic.predictor) topic.predictor = std::make_unique<RejectionPredictor>();
    topic.predictor->note_rejected(records, result, now(), epoch_millis());
  } else if (result == ProduceResult::kForbiddenTopic) {
    topic.start_block(result, std::string(why));
  } else if (result == ProduceResult::kTopicError) {
    if (!topic.failing_since) topic.failing_since = now();
    if (since(*topic.failing_since) >= kTopicErrorTimeout && !topic.block && may_block(topic)) {
      topic.start_block(ProduceResult::kUnavailableTopic, std::string(why));
      topics_.note_result(topic, ProduceResult::kUnavailableTopic);
    }
  }
  for (Record* record : records) {
    if (const std::optional<Refusal> refusal = rejection_cause(result, topic.name, *record, why)) {
      record->flight->reject(*record, *refusal);
    } else {
      retry(topic, *record, why);
    }
  }
}

void Producer::retry(Topic& topic, Record& record, std::string_view why) {
  if (topic.backlog.empty()) topic.retry_at = now() + kRetryDelay;
  topic.backlog.insert(&record);
  backlogged_.insert(&topic);
  if (record.flight->retry_reason.empty() && !topic.block)
    record.flight->retry_reason = fmt::format("topic {}: {}", topic.name, why);
}

void Producer::on_fault(Fault fault, const std::string& why) {
  log::debug("Kafka: {}", why);
  if (renewal_ == Renewal::kForFault) return;
  if (fault == Fault::kFatal) {
    fatal_error_ = why;
    renewal_ = Renewal::kForFault;
    client_->purge();
    notify();
    return;
  }
  const bool was_in_doubt = connection_.needs_probe();
  connection_.note_fault(fault == Fault::kLogin, why);
  if (!was_in_doubt) probe();
}

// Setting a failing topic aside costs its order, and helps only if other topics wait behind it. If all the
// others that work fail too, the fault is the cluster's, and all wait.
bool Producer::may_block(const Topic& topic) {
  if (!topic.shares_channel) return false;
  bool has_failing_peer = false;
  for (const auto& [name, other] : topics_) {
    if (&other == &topic || other.state != Topic::State::kExists) continue;
    const bool is_stalled =
        other.outstanding > 0 && since(other.progressed_at) >= config_.request_timeout() / 2;
    if (!is_stalled && !other.failing_since) return true;
    has_failing_peer = true;
  }
  return !has_failing_peer;
}

// Asks about topics that make no progress. librdkafka retries without a word while a partition has no
// leader or too few replicas. And a user who may write no topic at all gets only fatal errors.
void Producer::check_stalled_topics() {
  if (is_checking_) return;
  std::vector<std::string> names;
  for (auto& [name, topic] : topics_) {
    if (!is_reachable()) topic.progressed_at = now();
    const bool is_stalled = topic.shares_channel && topic.outstanding > 0 &&
                            since(topic.progressed_at) >= config_.request_timeout() / 3;
    if (is_stalled || (!fatal_error_.empty() && !topic.backlog.empty())) names.push_back(name);
  }
  if (names.empty()) return;
  is_checking_ = true;
  client_->describe(
      std::move(names), lifetime_.guard([this, asked = now()](const protocols::kafka::TopicInfos& answer) {
        is_checking_ = false;
        if (!answer) {
          // Time that the whole cluster is silent does not count against a topic.
          for (auto& [name, topic] : topics_) topic.progressed_at = now();
          return;
        }
        for (const protocols::kafka::TopicInfo& info : *answer) {
          Topic* const topic = topics_.find(info.name);
          if (topic == nullptr) continue;
          if (is_forbidden(info)) topic->start_block(ProduceResult::kForbiddenTopic, "");
          // If this answer was slow too, the topic's own may be right behind it.
          const bool is_overdue =
              topic->outstanding > 0 && asked - topic->progressed_at >= config_.request_timeout();
          if (is_overdue && may_block(*topic)) time_out(*topic);
        }
        settle();
      }));
}

// librdkafka cannot give back one topic's records. So it keeps trying them while their events go to the dead
// letters, and the topic stays blocked until it has reported on them.
void Producer::time_out(Topic& topic) {
  topic.start_block(
      ProduceResult::kUnavailableTopic,
      fmt::format("Kafka acknowledged nothing for {}; a partition may have no leader or too few "
                  "replicas",
                  format_duration(config_.request_timeout())));
  topics_.note_result(topic, ProduceResult::kUnavailableTopic);
  topic.failing_since = now();
  topic.backlog.clear();
  for (const auto& [serial, flight] : flights_) {
    const size_t open = flight->open;
    for (Record& record : flight->records) {
      if (record.topic == &topic) reject_blocked(topic, record);
    }
    if (flight->open < open) topic.timed_out_deliveries.push_back(flight);
  }
  outstanding_ -= topic.outstanding;
  topic.timed_out = std::exchange(topic.outstanding, 0);
}

void Producer::reopen(std::vector<std::string> names,
                      std::function<void(const std::vector<std::string>&)> done) {
  client_->describe(
      std::move(names),
      lifetime_.guard([this, done = std::move(done)](const protocols::kafka::TopicInfos& answer) {
        std::vector<std::string> reopened;
        for (const protocols::kafka::TopicInfo& info :
             answer.value_or(std::vector<protocols::kafka::TopicInfo>())) {
          Topic* const topic = topics_.find(info.name);
          const bool is_open = info.state == protocols::kafka::TopicInfo::State::kExists && info.may_write;
          const bool may_create = info.state == protocols::kafka::TopicInfo::State::kMissing &&
                                  config_.creates_topics() && (!topic || topic->block);
          if (!is_open && !may_create) continue;
          if (topic != nullptr && topic->block) {
            if (now() < topic->block->until || topic->timed_out > 0 || topic->outstanding > 0) continue;
            topic->block.reset();
          }
          reopened.push_back(info.name);
        }
        done(reopened);
      }));
}

void Producer::refresh_list() {
  if (std::exchange(is_listing_, true)) return;
  client_->list(lifetime_.guard([this](const protocols::kafka::TopicInfos& answer) {
    is_listing_ = false;
    if (!answer) return;
    std::vector<std::string> names;
    names.reserve(answer->size());
    for (const protocols::kafka::TopicInfo& info : *answer) names.push_back(info.name);
    topics_.note_list(std::move(names), now());
    settle();
  }));
}

void Producer::probe() {
  if (std::exchange(is_probing_, true)) return;
  client_->ping(lifetime_.guard([this](bool has_answer) {
    is_probing_ = false;
    connection_.note_probe(has_answer);
    notify();
  }));
}

void Producer::poll() {
  client_->drain();
  settle();
}

void Producer::purge_abandoned() {
  const auto is_wanted = [](const auto& entry) { return entry.second->on_done != nullptr; };
  if (std::none_of(flights_.begin(), flights_.end(), is_wanted)) client_->purge();
  settle();
}

void Producer::settle() {
  const bool has_abandoned =
      !backlogged_.empty() &&
      std::any_of(flights_.begin(), flights_.end(), [](const auto& entry) { return !entry.second->on_done; });
  for (Topic* topic : std::vector(backlogged_.begin(), backlogged_.end())) {
    if (has_abandoned) {
      std::erase_if(topic->backlog, [](Record* record) {
        if (!record->flight->on_done) record->flight->deliver(*record);
        return !record->flight->on_done;
      });
    }
    send_backlog(*topic);
    if (topic->is_flowing()) backlogged_.erase(topic);
  }
  topics_.forget_unused();
  if (renewal_ == Renewal::kNone && topics_.admitted() > kMaxTopics) renewal_ = Renewal::kForTopics;

  std::vector<std::shared_ptr<InFlightDelivery>> landed;
  std::erase_if(flights_, [&landed](const auto& entry) {
    if (entry.second->open == 0) landed.push_back(entry.second);
    return entry.second->open == 0;
  });
  for (const std::shared_ptr<InFlightDelivery>& flight : landed) {
    if (flight->on_done) flight->on_done();
  }
  const bool is_busy =
      !flights_.empty() || connection_.needs_probe() || renewal_ != Renewal::kNone || !fatal_error_.empty();
  if (is_busy && !timer_.is_pending()) timer_.start(kTick, [this] { tick(); });
}

void Producer::tick() {
  if (renewal_ != Renewal::kNone) renew();
  if (renewal_ != Renewal::kForFault && since(opened_at_) >= kHealthyClientLife) fatal_error_.clear();
  if (connection_.needs_probe()) probe();
  check_stalled_topics();
  settle();
  notify();
}

void Producer::renew() {
  if (renewal_ == Renewal::kForFault && outstanding_ > 0) client_->purge();
  if (outstanding_ > 0 || since(opened_at_) < kMinClientLife) return;
  std::unique_ptr<Client> client;
  try {
    client = open_client();
  } catch (const Error& error) {
    fatal_error_ = error.what();
    return;
  }
  for (auto& [name, topic] : topics_) {
    hand_over_given_up(topic);
    topic.handle = nullptr;
    topic.partition = -1;
  }
  client_ = std::move(client);
  if (topics_.admitted() > kMaxTopics) topics_.forget_idle();
  renewal_ = Renewal::kNone;
}

// For a client that is about to close.
void Producer::hand_over_given_up(Topic& topic) {
  for (auto& flight : std::exchange(topic.timed_out_deliveries, {}))
    client_->keep_until_closed(std::move(flight));
  topic.timed_out = 0;
}

void Producer::notify() {
  for (const auto& [user, on_change] : users_) on_change();
}

}  // namespace rollway::sinks::kafka
