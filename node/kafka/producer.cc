#include "node/kafka/producer.h"

#include <algorithm>

#include "shared/base/log.h"

namespace rollway::kafka {
namespace {

constexpr Millis kTick = 500ms;
constexpr Millis kRetryDelay = 500ms;
constexpr Millis kShortestClientLife = 1s;
constexpr Millis kShortestTopicMemory = 60s;
// How long a broker's limit on requests is remembered. It may have been raised since.
constexpr Millis kCeilingLife = 60s;
constexpr size_t kWidestWindow = 4 * kMiB;

// About what a record adds to a request, before compression.
size_t weight_of(const Record& record) {
  constexpr size_t kFraming = 16;
  return record.value.size() + kFraming + (record.extras == nullptr ? 0 : record.extras->key.size());
}

std::optional<Refusal> refusal_for(Verdict verdict, const Topic& topic, const Record& record,
                                   const char* why) {
  const auto detail = [&] { return fmt::format("topic {}: {}", topic.name, why); };
  switch (verdict) {
    case Verdict::kTooLarge:
      return Refusal{"too_large", detail(), ""};
    case Verdict::kInvalid:
      return Refusal{"invalid_record", detail(), ""};
    case Verdict::kIllegalTopic:
      return Refusal{"illegal_topic", detail(), ""};
    case Verdict::kMissingTopic:
      return Refusal{"missing_topic", fmt::format("topic {} does not exist", topic.name), topic.name};
    case Verdict::kMissingPartition:
      if (record.extras == nullptr || record.extras->partition < 0) return std::nullopt;
      return Refusal{"illegal_partition",
                     fmt::format("topic {} has no partition {}", topic.name, record.extras->partition), ""};
    default:
      return std::nullopt;
  }
}

}  // namespace

Producer::Producer(Loop& loop, Workers& worker, ClientConfig config)
    : loop_(loop), worker_(worker), config_(std::move(config)), timer_(loop), client_(open_client()) {}

Producer::~Producer() {
  for (auto& [serial, flight] : flights_) client_->keep_until_closed(std::move(flight));
}

std::unique_ptr<Client> Producer::open_client() {
  opened_at_ = now();
  return std::make_unique<Client>(
      loop_, worker_, config_,
      Client::Listener{
          [this](auto records, Verdict verdict, const char* why) { on_report(records, verdict, why); },
          [this](Fault fault, const std::string& why) { on_fault(fault, why); }, [this] { settle(); }});
}

std::string Producer::trouble() const {
  if (renewal_ == Renewal::kForFault) return fault_ + "; starting a new producer";
  if (!is_unreachable_) return "";
  if (!is_login_fault_) return "cannot reach Kafka: " + fault_;
  return explain_login_failure(config_, fault_);
}

Topic* Producer::topic(std::string_view name) {
  if (const auto found = topics_.find(name); found != topics_.end()) return &found->second;
  if (topics_.size() < kMostTopics) return &topics_.emplace(name, Topic{std::string(name)}).first->second;
  if (renewal_ == Renewal::kNone && since(opened_at_) >= kShortestTopicMemory) renewal_ = Renewal::kForTopics;
  return nullptr;
}

void Producer::send(const std::shared_ptr<Flight>& flight) {
  flight->serial = next_serial_++;
  flights_.emplace(flight->serial, flight);
  for (std::span<Record> rest = flight->records; !rest.empty();) {
    Topic* const topic = rest.front().topic;
    size_t count = 1;
    while (count < rest.size() && rest[count].topic == topic) ++count;
    if (topic != nullptr && topic->is_flowing()) {
      topic->outstanding += count;
      outstanding_ += count;
      client_->produce(*topic, rest.first(count));
    } else if (topic != nullptr) {
      for (Record& record : rest.first(count)) topic->backlog.insert(&record);
    }
    rest = rest.subspan(count);
  }
  settle();
}

void Producer::on_report(std::span<Record* const> records, Verdict verdict, const char* why) {
  Topic& topic = *records.front()->topic;
  topic.outstanding -= records.size();
  outstanding_ -= records.size();
  if (verdict == Verdict::kDelivered) {
    for (Record* record : records) record->flight->deliver(*record);
    if (topic.window > 0)
      topic.window = std::min(2 * topic.window, topic.ceiling > 0 ? topic.ceiling / 2 : SIZE_MAX);
    if (renewal_ != Renewal::kForFault) fault_.clear();
    is_in_doubt_ = false;
    if (std::exchange(is_unreachable_, false)) notify();
    return;
  }
  const bool is_shared_fault =
      records.size() > 1 && (verdict == Verdict::kTooLarge || verdict == Verdict::kInvalid);
  if (is_shared_fault) narrow(topic, records, verdict);
  for (Record* record : records) {
    if (is_shared_fault) {
      topic.backlog.insert(record);
    } else if (std::optional<Refusal> refusal = refusal_for(verdict, topic, *record, why)) {
      record->flight->refuse(*record, std::move(*refusal));
    } else {
      try_again(topic, *record, why);
    }
  }
}

void Producer::narrow(Topic& topic, std::span<Record* const> records, Verdict verdict) {
  size_t weight = 0;
  size_t heaviest = 0;
  for (const Record* record : records) {
    weight += weight_of(*record);
    heaviest = std::max(heaviest, weight_of(*record));
  }
  topic.window = weight / 2;
  topic.narrowed_at = now();
  slowed_.insert(&topic);
  if (verdict != Verdict::kTooLarge || heaviest > weight / 2) return;
  if (topic.ceiling == 0) {
    log::warning(
        R"(topic {} refused a request of {} as too large; set the property "batch.size" below its limit)",
        topic.name, format_size(static_cast<int64_t>(weight)));
  }
  topic.ceiling = weight;
}

void Producer::try_again(Topic& topic, Record& record, const char* why) {
  if (topic.backlog.empty()) topic.retry_at = now() + kRetryDelay;
  topic.backlog.insert(&record);
  slowed_.insert(&topic);
  if (record.flight->setback.empty()) record.flight->setback = fmt::format("topic {}: {}", topic.name, why);
}

// Sends on a slowed topic's backlog, once all that was ahead of it has been reported.
void Producer::feed(Topic& topic) {
  if (topic.outstanding > 0 || renewal_ == Renewal::kForFault || now() < topic.retry_at) return;
  if (since(topic.narrowed_at) >= kCeilingLife) topic.ceiling = 0;
  if (topic.window >= kWidestWindow || (topic.backlog.empty() && topic.ceiling == 0)) topic.window = 0;
  std::vector<Record*> due;
  for (size_t weight = 0; !topic.backlog.empty();) {
    Record* const record = *topic.backlog.begin();
    weight += weight_of(*record);
    if (topic.window > 0 && weight > topic.window && !due.empty()) break;
    due.push_back(record);
    topic.backlog.erase(topic.backlog.begin());
  }
  topic.outstanding += due.size();
  outstanding_ += due.size();
  for (Record* record : due) client_->produce(topic, {record, 1});
}

void Producer::on_fault(Fault fault, const std::string& why) {
  log::debug("Kafka: {}", why);
  if (renewal_ == Renewal::kForFault) return;
  // The first cause stands while the trouble lasts, unless a later one says more.
  if (!is_unreachable_ || fault == Fault::kFatal || (fault == Fault::kLogin && !is_login_fault_)) {
    if (fault != Fault::kConnection || !is_in_doubt_ || !is_login_fault_) {
      fault_ = why;
      is_login_fault_ = fault == Fault::kLogin;
    }
  }
  if (fault == Fault::kFatal) {
    renewal_ = Renewal::kForFault;
    client_->purge();
    notify();
    return;
  }
  // Brokers also close idle connections, so a fault is trouble only if no broker then answers.
  if (!std::exchange(is_in_doubt_, true)) probe();
}

void Producer::probe() {
  if (std::exchange(is_probing_, true)) return;
  client_->look_up({}, lifetime_.guard([this](const auto& answer) {
    is_probing_ = false;
    if (answer) is_in_doubt_ = false;
    is_unreachable_ = is_in_doubt_;
    notify();
  }));
}

void Producer::look_up(std::vector<std::string> topics, Client::Answer answer) {
  client_->look_up(std::move(topics), std::move(answer));
}

void Producer::catch_up() {
  client_->drain();
  settle();
}

void Producer::forget_abandoned() {
  const auto is_wanted = [](const auto& entry) { return entry.second->on_landed != nullptr; };
  if (std::none_of(flights_.begin(), flights_.end(), is_wanted)) client_->purge();
  settle();
}

void Producer::settle() {
  const bool has_abandoned =
      !slowed_.empty() && std::any_of(flights_.begin(), flights_.end(),
                                      [](const auto& entry) { return !entry.second->on_landed; });
  for (Topic* topic : std::vector(slowed_.begin(), slowed_.end())) {
    if (has_abandoned) {
      std::erase_if(topic->backlog, [](Record* record) {
        if (!record->flight->on_landed) record->flight->deliver(*record);
        return !record->flight->on_landed;
      });
    }
    feed(*topic);
    if (topic->is_flowing()) slowed_.erase(topic);
  }
  std::vector<std::shared_ptr<Flight>> landed;
  std::erase_if(flights_, [&landed](const auto& entry) {
    if (entry.second->open == 0) landed.push_back(entry.second);
    return entry.second->open == 0;
  });
  for (const std::shared_ptr<Flight>& flight : landed) {
    if (flight->on_landed) flight->on_landed();
  }
  const bool is_busy = !flights_.empty() || is_in_doubt_ || renewal_ != Renewal::kNone;
  if (is_busy && !timer_.is_pending()) timer_.start(kTick, [this] { tick(); });
}

void Producer::tick() {
  if (renewal_ != Renewal::kNone) renew();
  if (is_in_doubt_) probe();
  settle();
  notify();
}

void Producer::renew() {
  if (renewal_ == Renewal::kForFault && outstanding_ > 0) client_->purge();
  if (outstanding_ > 0 || since(opened_at_) < kShortestClientLife) return;
  try {
    client_ = open_client();
  } catch (const Error& error) {
    fault_ = error.what();
    return;
  }
  renewal_ = Renewal::kNone;
  std::erase_if(topics_, [](const auto& entry) { return entry.second.is_flowing(); });
  for (auto& [name, topic] : topics_) {
    topic.handle = nullptr;
    topic.partition = -1;
  }
}

void Producer::notify() {
  for (const auto& [user, on_change] : users_) on_change();
}

}  // namespace rollway::kafka
