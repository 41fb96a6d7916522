#include <algorithm>

#include "node/kafka/components.h"
#include "node/kafka/composer.h"
#include "node/storage/dead_letters.h"

namespace rollway::kafka {
namespace {

constexpr Millis kPatience = 10s;
constexpr Millis kTopicPoll = 2s;

// The node's producers, one for each configuration that a sink uses.
class Producers : public Resource {
 public:
  explicit Producers(Node& node) : loop_(node.loop), worker_(node.loop, "rollway-kafka", 1) {}

  std::shared_ptr<Producer> get(const std::string& fingerprint, const ClientConfig& config) {
    std::erase_if(producers_, [](const auto& entry) { return entry.second.expired(); });
    if (const auto found = producers_.find(fingerprint); found != producers_.end())
      return found->second.lock();
    auto producer = std::make_shared<Producer>(loop_, worker_, config);
    producers_.emplace(fingerprint, producer);
    return producer;
  }

  void report(Json& status) const override { status.set("librdkafka", library_version()); }

 private:
  Loop& loop_;
  Workers worker_;
  std::map<std::string, std::weak_ptr<Producer>> producers_;
};

// Settles each delivery from the brokers' own reports, and brings back the dead letters of a missing topic
// when it appears.
class KafkaSink final : public Sink {
 public:
  explicit KafkaSink(const SinkSetup& setup)
      : port_(setup.port),
        dead_letters_(setup.node.resource<DeadLetters>()),
        topology_(setup.topology),
        channel_(setup.options["channel"].text()),
        window_(static_cast<size_t>(setup.options["window"].integer())),
        composer_(setup.options),
        topic_timer_(setup.node.loop) {
    const ClientConfig config = producer_config(setup.options, setup.node.permissions);
    route_ = config.fingerprint();
    producer_ = setup.node.resource<Producers>().get(route_, config);
  }

  ~KafkaSink() override {
    producer_->unsubscribe(this);
    for (const auto& [id, flight] : flights_) flight->on_landed = nullptr;
  }

  void start() override {
    producer_->subscribe(this, [this] { review(); });
    review();
    look_for_topics();
  }

  bool is_ready() const override {
    // What it gave up may still be in a shared producer, and must not pile up there.
    const bool has_abandoned = std::any_of(abandoned_.begin(), abandoned_.end(),
                                           [](const auto& flight) { return !flight.expired(); });
    return records_ < window_ && producer_->is_ready() && !has_abandoned;
  }

  void send(Delivery delivery) override {
    const auto flight = std::make_shared<Flight>(std::move(delivery.batch));
    composer_.compose(*flight, *producer_);
    flight->on_landed = [this, id = delivery.id] { settle(id); };
    records_ += flight->records.size();
    flights_.emplace(delivery.id, flight);
    producer_->send(flight);
  }

  void recall() override {
    producer_->catch_up();
    std::erase_if(abandoned_, [](const auto& flight) { return flight.expired(); });
    while (!flights_.empty()) {
      const auto& [id, flight] = *flights_.begin();
      flight->on_landed = nullptr;
      abandoned_.emplace_back(flight);
      settle(id);
    }
    producer_->forget_abandoned();
  }

  std::string route() const override { return route_; }

  void report(Json& status) const override {
    if (composer_.replaced_bytes() > 0) status.set("replaced_bytes", composer_.replaced_bytes());
  }

 private:
  void settle(uint64_t id) {
    const std::shared_ptr<Flight> flight = flights_.extract(id).mapped();
    records_ -= flight->records.size();
    std::vector<Rejection> rejections = flight->rejections();
    if (std::any_of(rejections.begin(), rejections.end(),
                    [](const Rejection& one) { return !one.awaits.empty(); })) {
      expects_letters_ = true;
      poll_topics();
    }
    port_.settle(id, flight->unsent(), std::move(rejections));
    if (has_trouble_) review();
  }

  std::string trouble() const {
    if (std::string trouble = producer_->trouble(); !trouble.empty()) return trouble;
    for (const auto& [id, flight] : flights_) {
      if (!flight->setback.empty()) return flight->setback + "; trying again";
      if (since(flight->started) < kPatience) continue;
      const std::string& fault = producer_->last_fault();
      return fmt::format("Kafka has not acknowledged a batch for over {}{}{}", format_duration(kPatience),
                         fault.empty() ? "" : ": ", fault);
    }
    return "";
  }

  void review() {
    std::string current = trouble();
    has_trouble_ = !current.empty();
    port_.set_trouble(std::move(current));
    port_.wake();
  }

  void poll_topics() {
    if (!topic_timer_.is_pending() && !is_looking_)
      topic_timer_.start(kTopicPoll, [this] { look_for_topics(); });
  }

  void look_for_topics() {
    std::vector<std::string> awaited = dead_letters_.awaited(topology_, channel_);
    if (awaited.empty()) {
      // The letters may not be stored yet.
      if (std::exchange(expects_letters_, false)) poll_topics();
      return;
    }
    if (!producer_->is_ready()) {
      poll_topics();
      return;
    }
    is_looking_ = true;
    producer_->look_up(std::move(awaited), lifetime_.guard([this](const auto& found) {
      is_looking_ = false;
      for (const std::string& topic : found.value_or(std::vector<std::string>())) {
        dead_letters_.release(topology_, channel_, topic);
      }
      poll_topics();
    }));
  }

  SinkPort& port_;
  DeadLetters& dead_letters_;
  const std::string topology_;
  const std::string channel_;
  const size_t window_;
  Composer composer_;
  std::string route_;
  std::shared_ptr<Producer> producer_;
  std::map<uint64_t, std::shared_ptr<Flight>> flights_;
  std::vector<std::weak_ptr<Flight>> abandoned_;
  size_t records_ = 0;
  bool has_trouble_ = false;
  bool expects_letters_ = false;
  bool is_looking_ = false;
  Timer topic_timer_;
  Lifetime lifetime_;
};

}  // namespace

std::unique_ptr<Sink> make_sink(const SinkSetup& setup) { return std::make_unique<KafkaSink>(setup); }

}  // namespace rollway::kafka
