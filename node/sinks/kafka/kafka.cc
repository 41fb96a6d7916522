#include <algorithm>

#include "node/protocols/kafka/certificate.h"
#include "node/runtime/sink.h"
#include "node/sinks/kafka/awaited_topics.h"
#include "node/sinks/kafka/record_encoder.h"
#include "shared/log/log.h"

namespace rollway::sinks::kafka {
namespace {

constexpr Millis kSlowDeliveryThreshold = 10s;
constexpr Millis kRejectionLogInterval = 60s;

// The node's producers, one for each configuration that a sink uses.
class Producers : public Resource {
 public:
  explicit Producers(Node& node) : loop_(node.loop), worker_(node.loop, "rollway-kafka", 1) {}

  std::shared_ptr<Producer> get(const std::string& fingerprint,
                                const protocols::kafka::ClientConfig& config) {
    std::erase_if(producers_, [](const auto& entry) { return entry.second.expired(); });
    if (const auto found = producers_.find(fingerprint); found != producers_.end())
      return found->second.lock();
    auto producer = std::make_shared<Producer>(loop_, worker_, config);
    producers_.emplace(fingerprint, producer);
    return producer;
  }

  void report(status::Node& status) const override {
    status.librdkafka = protocols::kafka::library_version();
  }

 private:
  Loop& loop_;
  Workers worker_;
  std::map<std::string, std::weak_ptr<Producer>> producers_;
};

// Settles each delivery from the brokers' own reports.
class KafkaSink final : public Sink {
 public:
  KafkaSink(const SinkSetup& setup, const protocols::kafka::ClientConfig& config)
      : port_(setup.port),
        label_(fmt::format("{}: sinks.{}", setup.topology, setup.name)),
        window_(static_cast<size_t>(setup.normalised["window"].integer())),
        encoder_(setup.normalised),
        certificate_(config.certificate),
        fingerprint_(config.fingerprint()),
        producer_(setup.node.resource<Producers>().get(fingerprint_, config)),
        awaited_(setup.node, *producer_, setup.topology, setup.normalised["channel"].text()) {}

  ~KafkaSink() override {
    producer_->unsubscribe(this);
    for (const auto& [id, flight] : flights_) flight->on_done = nullptr;
  }

  void start() override {
    producer_->subscribe(this, [this] { review(); });
    review();
    awaited_.start();
  }

  bool is_ready() const override {
    // What it gave up may still be in a shared producer, and must not pile up there.
    const bool has_abandoned = std::any_of(abandoned_.begin(), abandoned_.end(), [](const auto& weak) {
      const std::shared_ptr<InFlightDelivery> flight = weak.lock();
      return flight && flight->open > 0;
    });
    return records_ < window_ && producer_->is_ready() && !has_abandoned;
  }

  void send(Delivery delivery) override {
    const auto flight = std::make_shared<InFlightDelivery>(std::move(delivery.batch));
    encoder_.compose(*flight, *producer_);
    flight->on_done = [this, id = delivery.id] { settle(id); };
    records_ += flight->records.size();
    flights_.emplace(delivery.id, flight);
    producer_->send(flight);
  }

  void recall() override {
    producer_->poll();
    std::erase_if(abandoned_, [](const auto& flight) { return flight.expired(); });
    while (!flights_.empty()) {
      const auto& [id, flight] = *flights_.begin();
      flight->on_done = nullptr;
      abandoned_.emplace_back(flight);
      settle(id);
    }
    producer_->purge_abandoned();
  }

  std::optional<std::string> queue_key() const override { return fingerprint_; }

  void report(status::Sink& status) const override {
    status.replaced_bytes = encoder_.replaced_bytes();
    status.refused = rejected_;
    certificate_.report(status);
  }

 private:
  // The events refused for one reason, with the detail and the time of the latest.
  void settle(uint64_t id) {
    const std::shared_ptr<InFlightDelivery> flight = flights_.extract(id).mapped();
    records_ -= flight->records.size();
    std::vector<Rejection> rejections = flight->rejections();
    for (const Rejection& rejection : rejections) {
      count(rejection);
      if (rejection.cause.awaits) awaited_.expect(*rejection.cause.awaits, flight->started);
    }
    port_.settle(id, flight->unsent(), std::move(rejections));
    if (has_trouble_) review();
  }

  void count(const Rejection& rejection) {
    status::Refused& tally = rejected_[rejection.cause.reason];
    tally.events += rejection.batch->events.size();
    tally.detail = rejection.cause.detail;
    tally.time = epoch_millis();
    const auto [logged, is_first] = logged_at_.try_emplace(rejection.cause.reason, now());
    if (!is_first && since(logged->second) < kRejectionLogInterval) return;
    logged->second = now();
    log::warning("{}: events go to the dead letters as {}: {}", label_, rejection.cause.reason,
                 rejection.cause.detail);
  }

  std::string trouble() const {
    if (std::string trouble = producer_->trouble(); !trouble.empty()) return trouble;
    for (const auto& [id, flight] : flights_) {
      if (!flight->retry_reason.empty()) return flight->retry_reason + "; trying again";
      if (since(flight->started) < kSlowDeliveryThreshold) continue;
      const std::string& fault = producer_->last_fault();
      return fmt::format("Kafka has not acknowledged a batch for over {}{}{}",
                         format_duration(kSlowDeliveryThreshold), fault.empty() ? "" : ": ", fault);
    }
    return "";
  }

  void review() {
    std::string current = trouble();
    has_trouble_ = !current.empty();
    port_.set_trouble(current.empty() ? std::nullopt : std::optional(Error(current)));
    port_.wake();
  }

  SinkPort& port_;
  const std::string label_;
  const size_t window_;
  RecordEncoder encoder_;
  const protocols::kafka::CertificateExpiry certificate_;
  const std::string fingerprint_;
  const std::shared_ptr<Producer> producer_;
  AwaitedTopics awaited_;
  std::map<uint64_t, std::shared_ptr<InFlightDelivery>> flights_;
  std::vector<std::weak_ptr<InFlightDelivery>> abandoned_;
  std::map<std::string, status::Refused> rejected_;
  std::map<std::string, Instant> logged_at_;
  size_t records_ = 0;
  bool has_trouble_ = false;
};

}  // namespace

std::unique_ptr<Sink> make(const SinkSetup& setup) {
  return std::make_unique<KafkaSink>(
      setup, protocols::kafka::producer_config(setup.normalised, setup.node.permissions));
}

}  // namespace rollway::sinks::kafka
