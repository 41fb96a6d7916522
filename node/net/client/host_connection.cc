#include "node/net/client/host_connection.h"

#include <algorithm>

namespace rollway::net {
namespace {

// How long a host stays suspect, in multiples of "patience". The time grows with each failure, so that an
// outage which blocks every host causes few duplicates.
constexpr int kSuspectTime = 4;
constexpr int kMaxSuspectGrowth = 8;
// An idle connection that closes after this long did not fail.
constexpr Millis kStableTime = 900ms;
constexpr size_t kMaxResponseSize = kMiB;

}  // namespace

HostConnection::HostConnection(Node& node, Address address, const ClientSettings& settings,
                               Callback on_change)
    : node_(node),
      address_(std::move(address)),
      settings_(settings),
      on_change_(std::move(on_change)),
      timer_(node.loop) {
  connect();
}

bool HostConnection::is_ready() const {
  return is_open() && !is_reconnecting_ && stream_->backlog() == 0 &&
         std::ssize(messages_) < (is_suspect() ? 1 : settings_.window);
}

bool HostConnection::has_in_flight(const SinkPort* port) const {
  return std::ranges::any_of(messages_, [port](const Message& one) { return one.in_flight->port == port; });
}

void HostConnection::connect() {
  state_ = State::kConnecting;
  stream_.reset();
  input_.clear();
  is_reconnecting_ = is_pinging_ = false;
  received_at_ = now();
  start_timer();
  const auto on_connected = [this](std::unique_ptr<Stream> stream, const std::optional<Error>& failure) {
    failure ? fail(*failure) : start_handshake(std::move(stream));
  };
  connector_ = std::make_unique<Connector>(node_, address_, settings_.tls, on_connected);
}

void HostConnection::start_handshake(std::unique_ptr<Stream> stream) {
  connector_.reset();
  state_ = State::kHandshaking;
  stream_ = std::move(stream);
  stream_->on_drained([this] {
    transmit();
    on_change_();
  });
  protocol_ = settings_.make_protocol();
  stream_->write(protocol_->handshake());
  receive();
}

void HostConnection::receive() {
  const Millis ping_interval = protocol_->ping_interval();
  try {
    read_responses();
  } catch (const Error& error) {
    return fail(error);
  }
  if (state_ == State::kHandshaking && protocol_->handshake_done()) {
    state_ = State::kOpen;
    opened_at_ = now();
    // A host that accepts connections but keeps failing batches has not recovered until it acknowledges one.
    if (failures_in_flight_ <= 1) failure_.reset();
    start_timer();
  } else if (protocol_->ping_interval() != ping_interval) {
    start_timer();
  }
  on_change_();
  if (is_reconnecting_ && messages_.empty()) return connect();
  stream_->when_readable([this] { receive(); });
  transmit();
}

void HostConnection::read_responses() {
  stream_->read(input_, 64 * kKiB);
  std::string_view rest = input_;
  while (const std::optional<size_t> events = protocol_->read_response(rest)) {
    received_at_ = now();
    is_pinging_ = false;
    if (*events > 0) acknowledge(*events);
  }
  input_.erase(0, input_.size() - rest.size());
  if (input_.size() > kMaxResponseSize) throw Error("the response is larger than 1 MiB");
  if (!stream_->is_at_end()) return;
  if (is_open()) throw Error("the host closed the connection");
  throw Error(R"(the handshake was cut off; check the host's log, and that both ends or neither have "tls")");
}

void HostConnection::acknowledge(size_t events) {
  ROLLWAY_CHECK(transmitted_ > 0);
  Message& oldest = messages_.front();
  oldest.acknowledged += events;
  ROLLWAY_CHECK(oldest.acknowledged <= oldest.part->events.size());
  progress_at_ = received_at_;
  last_ack_ = epoch_millis();
  if (oldest.acknowledged < oldest.part->events.size()) return;
  suspect_until_ = {};
  failures_in_flight_ = 0;
  failure_.reset();
  backoff_.reset();
  --transmitted_;
  finish_oldest();
}

void HostConnection::finish_oldest() {
  const Message& oldest = messages_.front();
  InFlight& in_flight = *oldest.in_flight;
  for (size_t i = oldest.acknowledged; i < oldest.part->events.size(); ++i)
    in_flight.outcome.mark_unsent(oldest.first + i);
  if (--in_flight.unfinished == 0) finished_.push_back(oldest.in_flight);
  messages_.pop_front();
}

void HostConnection::send(SinkPort& port, Delivery delivery) {
  const bool was_idle = !awaits_response();
  if (messages_.empty()) progress_at_ = now();
  const auto in_flight = std::make_shared<InFlight>(InFlight{&port, DeliveryOutcome(std::move(delivery))});
  size_t end = 0;
  for (BatchPtr& part : protocol_->split(in_flight->outcome.batch())) {
    const size_t first = std::exchange(end, end + part->events.size());
    if (first == end) continue;
    if (const std::optional<Error> error = protocol_->check_size(*part)) {
      const RejectionCause cause{"too_large", address_.text() + ": " + error->what()};
      for (size_t i = first; i < end; ++i) in_flight->outcome.reject(i, cause);
      continue;
    }
    ++in_flight->unfinished;
    messages_.push_back({in_flight, std::move(part), first});
  }
  if (in_flight->unfinished == 0) {
    finished_.push_back(in_flight);
    return on_change_();
  }
  if (was_idle) {
    received_at_ = progress_at_;
    start_timer();
  }
  transmit();
}

// Encodes a message only when the socket has taken the previous one, so that at most one is in memory twice.
void HostConnection::transmit() {
  try {
    while (transmitted_ < std::min<size_t>(messages_.size(), settings_.window) && stream_->backlog() == 0) {
      std::string bytes = protocol_->encode(*messages_[transmitted_++].part);
      bytes_sent_ += std::ssize(bytes);
      stream_->write(std::move(bytes));
    }
  } catch (const Error& error) {
    fail(error);
  }
}

void HostConnection::fail(const Error& error) {
  const bool was_stable = is_open() && since(opened_at_) >= kStableTime;
  on_change_();
  // Servers close idle connections. That is trouble only if no new one can be made.
  if (was_stable && !awaits_response()) {
    backoff_.reset();
    return connect();
  }
  if (!messages_.empty()) {
    const Millis first = kSuspectTime * settings_.options.patience;
    if (++failures_in_flight_ == 1) suspect_time_ = {first, kMaxSuspectGrowth * first};
    suspect_until_ = now() + suspect_time_.next_without_jitter();
    stream_->abandon();
  }
  while (!messages_.empty()) finish_oldest();
  transmitted_ = 0;
  failure_ = error;
  state_ = State::kBackoff;
  stream_.reset();
  connector_.reset();
  backoff_.set_max(settings_.options.max_backoff);
  timer_.start(backoff_.next(), [this] { connect(); });
}

void HostConnection::reconnect() {
  is_reconnecting_ = true;
  if (messages_.empty()) connect();
}

// Restarting the timer for each response would cost a system call, so on_timer() checks the time again.
void HostConnection::start_timer() {
  const Millis limit = awaits_response() ? settings_.options.timeout : protocol_->ping_interval();
  if (limit == 0ms) return timer_.cancel();
  timer_.start(std::clamp(limit - since(received_at_), 1ms, limit), [this] { on_timer(); });
}

void HostConnection::on_timer() {
  const Millis silence = since(received_at_);
  if (awaits_response()) {
    // A response may have arrived while this process was paused.
    if (silence >= settings_.options.timeout && !(stream_ && stream_->has_input()))
      return fail(Error("no answer for {}", format_duration(settings_.options.timeout)));
  } else if (const Millis interval = protocol_->ping_interval(); interval > 0ms && silence >= interval) {
    is_pinging_ = true;
    received_at_ = now();
    stream_->write(protocol_->ping());
  }
  start_timer();
}

status::Host HostConnection::status() const {
  status::Host status{.connected = is_open(), .bytes_sent = bytes_sent_, .last_ack = last_ack_};
  if (failure_) status.error = failure_->what();
  if (stalled_for() > 2s) status.blocked_since = epoch_millis() - stalled_for().count();
  if (is_open() && stream_->tls() != nullptr) status.certificate_expires = stream_->tls()->peer_expiry();
  return status;
}

}  // namespace rollway::net
