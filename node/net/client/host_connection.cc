#include "node/net/client/host_connection.h"

#include <algorithm>
#include <random>

namespace rollway::net {
namespace {

constexpr Millis kFirstBackoff = 100ms;
// In multiples of the patience. Growing keeps an outage that blocks every host from repeating much.
constexpr int kFirstSuspicion = 4;
constexpr int kMaxSuspicion = 32;
// A connection that lasted this long was a good one.
constexpr Millis kLasting = 900ms;
constexpr size_t kMaxAnswerSize = kMiB;

// So that a fleet does not come back in step.
Millis with_jitter(Millis delay) {
  static std::minstd_rand random(std::random_device{}());
  return Millis(std::uniform_int_distribution<int64_t>(delay.count() / 2, delay.count())(random));
}

}  // namespace

HostConnection::HostConnection(Node& node, Address address, const ClientSettings& settings,
                               Callback on_change)
    : node_(node),
      address_(std::move(address)),
      settings_(settings),
      on_change_(std::move(on_change)),
      timer_(node.loop) {
  dial();
}

bool HostConnection::is_ready() const {
  return is_open() && !is_renewing_ && stream_->backlog() == 0 &&
         messages_.size() < (is_suspect() ? 1 : settings_.window);
}

bool HostConnection::carries_for(const SinkPort* port) const {
  return std::ranges::any_of(messages_, [port](const Message& one) { return one.shipment->port == port; });
}

void HostConnection::dial() {
  state_ = State::kDialling;
  stream_.reset();
  input_.clear();
  is_renewing_ = is_pinging_ = false;
  heard_at_ = now();
  watch_time();
  connector_ = std::make_unique<Connector>(
      node_, address_, settings_.tls, [this](std::unique_ptr<Stream> stream, const std::string& failure) {
        if (!stream) return fail(failure);
        greet(std::move(stream));
      });
}

void HostConnection::greet(std::unique_ptr<Stream> stream) {
  connector_.reset();
  state_ = State::kGreeting;
  stream_ = std::move(stream);
  stream_->on_drained([this] {
    transmit();
    on_change_();
  });
  protocol_ = settings_.make_protocol(settings_.options);
  stream_->write(protocol_->handshake());
  receive();
}

void HostConnection::receive() {
  const Millis ping_interval = protocol_->ping_interval();
  try {
    read_answers();
  } catch (const Error& error) {
    return fail(error.what());
  }
  if (state_ == State::kGreeting && protocol_->handshake_done()) {
    state_ = State::kOpen;
    opened_at_ = now();
    // A host that takes connections and lets every batch down is not well until it acknowledges one.
    if (suspicion_ <= kFirstSuspicion) failure_.clear();
    watch_time();
  } else if (protocol_->ping_interval() != ping_interval) {
    watch_time();
  }
  on_change_();
  if (is_renewing_ && messages_.empty()) return dial();
  stream_->when_readable([this] { receive(); });
  transmit();
}

void HostConnection::read_answers() {
  stream_->read(input_, 64 * kKiB);
  std::string_view rest = input_;
  while (const std::optional<size_t> events = protocol_->read_response(rest)) {
    heard_at_ = now();
    is_pinging_ = false;
    if (*events > 0) acknowledge(*events);
  }
  input_.erase(0, input_.size() - rest.size());
  if (input_.size() > kMaxAnswerSize) throw Error("its answer does not end");
  if (!stream_->is_at_end()) return;
  if (is_open()) throw Error("it closed the connection");
  throw Error(
      R"(it closed the connection without a word; check its log, and that both ends or neither have "tls")");
}

void HostConnection::acknowledge(size_t events) {
  ROLLWAY_CHECK(transmitted_ > 0);
  Message& oldest = messages_.front();
  oldest.acknowledged += events;
  ROLLWAY_CHECK(oldest.acknowledged <= oldest.part->events.size());
  progress_at_ = heard_at_;
  last_ack_ = epoch_millis();
  if (oldest.acknowledged < oldest.part->events.size()) return;
  suspect_until_ = {};
  suspicion_ = 0;
  failure_.clear();
  backoff_ = 0ms;
  --transmitted_;
  finish_oldest();
}

void HostConnection::finish_oldest() {
  const Message& oldest = messages_.front();
  Shipment& shipment = *oldest.shipment;
  const std::vector<Event>& events = oldest.part->events;
  shipment.unsent.insert(shipment.unsent.end(), events.begin() + oldest.acknowledged, events.end());
  if (--shipment.unfinished == 0) finished_.push_back(oldest.shipment);
  messages_.pop_front();
}

void HostConnection::send(SinkPort& port, Delivery delivery) {
  const bool was_idle = !awaits_answer();
  if (messages_.empty()) progress_at_ = now();
  const auto shipment = std::make_shared<Shipment>(Shipment{&port, std::move(delivery)});
  for (BatchPtr& part : protocol_->split(shipment->delivery.batch)) {
    if (part->events.empty()) continue;
    if (std::string why = protocol_->why_too_large(*part); !why.empty()) {
      shipment->rejections.push_back({{"too_large", address_.text() + ": " + why}, std::move(part)});
      continue;
    }
    ++shipment->unfinished;
    messages_.push_back({shipment, std::move(part)});
  }
  if (shipment->unfinished == 0) {
    finished_.push_back(shipment);
    return on_change_();
  }
  if (was_idle) {
    heard_at_ = progress_at_;
    watch_time();
  }
  transmit();
}

// Encodes a message only when the socket has taken the one before, so that one at most is held twice.
void HostConnection::transmit() {
  try {
    while (transmitted_ < std::min(messages_.size(), settings_.window) && stream_->backlog() == 0) {
      std::string bytes = protocol_->encode(*messages_[transmitted_++].part);
      bytes_sent_ += bytes.size();
      stream_->write(std::move(bytes));
    }
  } catch (const Error& error) {
    fail(error.what());
  }
}

void HostConnection::fail(const std::string& reason) {
  const bool has_lasted = is_open() && since(opened_at_) >= kLasting;
  on_change_();
  // Servers close idle connections. That is trouble only if no new one can be made.
  if (has_lasted && !awaits_answer()) {
    backoff_ = 0ms;
    return dial();
  }
  if (!messages_.empty()) {
    suspicion_ = std::clamp(2 * suspicion_, kFirstSuspicion, kMaxSuspicion);
    suspect_until_ = now() + suspicion_ * settings_.patience;
    stream_->abandon();
  }
  while (!messages_.empty()) finish_oldest();
  transmitted_ = 0;
  failure_ = reason;
  state_ = State::kResting;
  stream_.reset();
  connector_.reset();
  backoff_ = std::min(std::max(2 * backoff_, kFirstBackoff), settings_.max_backoff);
  timer_.start(with_jitter(backoff_), [this] { dial(); });
}

void HostConnection::renew() {
  is_renewing_ = true;
  if (messages_.empty()) dial();
}

// An answer does not move the timer, which would cost a system call each time: on_time() looks again.
void HostConnection::watch_time() {
  const Millis limit = awaits_answer() ? settings_.timeout : protocol_->ping_interval();
  if (limit == 0ms) return timer_.cancel();
  timer_.start(std::clamp(limit - since(heard_at_), 1ms, limit), [this] { on_time(); });
}

void HostConnection::on_time() {
  if (awaits_answer()) {
    // An answer may have come while this node itself stood still.
    const bool is_silent = since(heard_at_) >= settings_.timeout && !(stream_ && stream_->has_input());
    if (is_silent) return fail(fmt::format("no answer for {}", format_duration(settings_.timeout)));
  } else if (const Millis interval = protocol_->ping_interval();
             interval > 0ms && since(heard_at_) >= interval) {
    is_pinging_ = true;
    heard_at_ = now();
    stream_->write(protocol_->ping());
  }
  watch_time();
}

status::Host HostConnection::status() const {
  status::Host status{is_open(), static_cast<int64_t>(bytes_sent_)};
  if (!failure_.empty()) status.error = failure_;
  if (last_ack_ != 0) status.last_ack = last_ack_;
  if (stalled_for() > 2s) status.blocked_since = epoch_millis() - stalled_for().count();
  if (is_open() && stream_->tls() != nullptr) status.certificate_expires = stream_->tls()->peer_expiry();
  return status;
}

}  // namespace rollway::net
