#include "node/net/server/connection.h"

#include <algorithm>

#include "node/net/server/listener.h"

namespace rollway::net {
namespace {

constexpr int kStepsPerTurn = 16;
constexpr size_t kMaxReadSize = 256 * kKiB;
constexpr size_t kMaxPendingResponses = 1024;
constexpr size_t kMaxBacklogSize = 16 * kKiB;
constexpr Millis kKeepAliveAfter = 750ms;
constexpr Millis kHandshakeTimeout = 30s;
constexpr Millis kLingerTimeout = 1s;
// While others wait for memory, a client that holds some must send this much in this time.
constexpr size_t kMinProgressBytes = 16 * kKiB;
constexpr Millis kProgressTimeout = 2s;

}  // namespace

Connection::Connection(Listener& listener, Fd socket, Address peer)
    : listener_(listener),
      peer_(std::move(peer)),
      stream_(std::in_place, listener.loop(), std::move(socket)),
      protocol_(listener.settings().make_protocol(*this)) {
  stream_->on_drained([this] { send_ready_responses(); });
  if (!listener.settings().tls) {
    enter(State::kReading);
    return;
  }
  state_ = State::kHandshaking;
  stream_->secure(*listener.settings().tls, "", [this](const std::optional<Error>& failure) {
    if (failure) return fail(failure->what());
    // The source may have been replaced during the handshake.
    enter(State::kReading);
    if (drain_) return begin_draining();
    if (!listener_.is_serving() || !would_be_admitted_by(listener_.settings())) shut_down("");
  });
}

bool Connection::would_be_admitted_by(const ServerSettings& settings) const {
  if (!is_serving()) return true;
  const TlsSession* tls = stream_->tls();
  if (tls == nullptr || !settings.tls) return tls == nullptr && !settings.tls;
  return state_ == State::kHandshaking || tls->is_admitted_by(*settings.tls);
}

void Connection::send_reload_message() {
  std::string reload_message = is_serving() && !drain_ ? protocol_->reload_message() : "";
  // The client could not have known of a shorter idle timeout.
  if (!reload_message.empty()) active_at_ = now();
  send(std::move(reload_message));
}

void Connection::enter(State state) {
  if (state_ == State::kQueued || state_ == State::kCongested) progress_at_ = now();
  state_ = state;
  if (state == State::kReading) stream_->when_readable([this] { process(); });
}

void Connection::process() {
  if (!is_serving()) return;
  is_socket_empty_ = false;
  try {
    drain_ ? drain_some() : advance();
  } catch (const Error& error) {
    // What such a client sent before its connection broke exists nowhere else.
    if (!protocol_->client_resends()) protocol_->finish(std::string_view(input_).substr(consumed_));
    fail(error.what());
  }
  compact_input();
}

void Connection::advance() {
  for (int step = 0; step < kStepsPerTurn; ++step) {
    if (!has_work_ && is_socket_empty_ && !stream_->is_at_end()) return enter(State::kReading);
    if (!may_proceed()) return;
    if (has_work_) {
      // A session that expands its input grows without reading.
      if (protocol_->footprint() > 0 && !may_grow(0)) return;
      consume();
    } else if (stream_->is_at_end()) {
      protocol_->finish(std::string_view(input_).substr(consumed_));
      close_after_responses();
    } else {
      compact_input();
      const size_t size = std::min<size_t>(protocol_->read_size_hint(input_), kMaxReadSize);
      if (!may_grow(size)) return;
      read(size);
    }
    if (!is_serving()) return;
  }
  enter(State::kQueued);
  listener_.requeue(*this);
}

bool Connection::may_proceed() {
  if (is_congested()) {
    enter(State::kCongested);
    return false;
  }
  if (listener_.is_serving() && (protocol_->in_handshake() || listener_.settings().port.has_room()))
    return true;
  enter(State::kQueued);
  listener_.await_room(*this);
  return false;
}

void Connection::consume() {
  std::string_view rest = std::string_view(input_).substr(consumed_);
  has_work_ = protocol_->consume(rest);
  consumed_ = input_.size() - rest.size();
}

bool Connection::may_grow(size_t size) {
  listener_.set_usage(memory_, input_.size() + protocol_->footprint());
  if (listener_.budget().may_grow(memory_, size)) return true;
  enter(State::kQueued);
  listener_.await_memory(*this);
  return false;
}

void Connection::read(size_t max_size) {
  const size_t size = stream_->read(input_, max_size);
  has_work_ = size > 0;
  is_socket_empty_ = size < max_size;
  if (size > 0) active_at_ = waiting_since_ = now();
  read_since_progress_ += size;
  if (read_since_progress_ >= kMinProgressBytes || memory_.bytes <= MemoryBudget::kAllowance) {
    read_since_progress_ = 0;
    progress_at_ = active_at_;
  }
}

void Connection::compact_input() {
  if (!is_serving()) consumed_ = input_.size();
  if (consumed_ > 0) std::string(input_, std::exchange(consumed_, 0)).swap(input_);
  listener_.set_usage(memory_, is_serving() ? input_.size() + protocol_->footprint() : 0);
}

void Connection::emit(std::unique_ptr<Batch> batch, std::string response) {
  if (!batch || batch->events.empty()) {
    if (!response.empty()) responses_.push_back({std::move(response), true});
    return send_ready_responses();
  }
  const ServerSettings& settings = this->settings();
  if (settings.peer_field) {
    Value before;
    Value after;
    for (Event& event : batch->events) {
      if (!event.fields.same_as(before)) after = settings.with_peer(event.fields, peer_.host, batch->arena);
      before = std::exchange(event.fields, after);
    }
  }
  // An answer stays where it is until it is due.
  Answer& waiting = responses_.emplace_back(Answer{std::move(response)});
  settings.port.emit(std::move(batch), lifetime_.guard([this, &waiting] {
    waiting.is_due = true;
    send_ready_responses();
  }));
}

void Connection::send(std::string bytes) {
  if (bytes.empty()) return;
  sent_at_ = now();
  stream_->write(std::move(bytes));
}

void Connection::drop(std::string_view reason, uint64_t events) { settings().port.drop(reason, events); }

const ServerSettings& Connection::settings() const {
  return drain_ ? drain_->pending->settings : listener_.settings();
}

const Json& Connection::options() const { return settings().options; }

bool Connection::is_congested() const {
  return responses_.size() >= kMaxPendingResponses || stream_->backlog() > kMaxBacklogSize;
}

void Connection::send_ready_responses() {
  if (state_ >= State::kLingering) return;
  std::string due;
  for (; !responses_.empty() && responses_.front().is_due; responses_.pop_front())
    due += responses_.front().bytes;
  active_at_ = now();
  if (!due.empty()) waiting_since_ = active_at_;
  send(std::move(due));

  if (state_ == State::kCongested && !is_congested()) {
    enter(State::kQueued);
    listener_.requeue(*this);
  } else if (state_ == State::kClosing && responses_.empty()) {
    linger(close_reason_.empty() ? "" : protocol_->close_message(close_reason_));
  }
}

void Connection::linger(std::string last_bytes) {
  send(std::move(last_bytes));
  state_ = State::kLingering;
  stream_->linger([this] { close(); });
}

void Connection::shut_down(std::string reason) {
  if (!is_serving()) return;
  if (state_ != State::kHandshaking) close_reason_ = std::move(reason);
  state_ = State::kClosing;
  drain_.reset();
  send_ready_responses();
}

void Connection::fail(const std::string& reason) {
  listener_.record_failure(peer_, reason);
  shut_down(reason);
}

void Connection::close() {
  if (is_closed()) return;
  state_ = State::kClosed;
  stream_.reset();
  drain_.reset();
  compact_input();
  listener_.on_closed(*this);
}

void Connection::tick(Instant time) {
  if (is_closed() || drain_) return;
  if (stream_->is_broken() && protocol_->client_resends()) return close();
  if (state_ == State::kLingering) {
    if (time - active_at_ > kLingerTimeout) close();
    return;
  }
  if (!is_serving()) compact_input();
  check_waiting(time);
  if (is_serving() && listener_.is_serving()) enforce_timeouts(time);
}

void Connection::check_waiting(Instant time) {
  const bool client_waits = state_ == State::kQueued || !responses_.empty();
  (client_waits ? active_at_ : waiting_since_) = time;
  if (const Millis limit = protocol_->max_wait(); limit > 0ms) {
    if (time - waiting_since_ > limit) linger(protocol_->timeout_response());
    return;
  }
  if ((!client_waits && memory_.bytes == 0) || time - sent_at_ < kKeepAliveAfter || stream_->backlog() > 0)
    return;
  sent_at_ = time;
  if (std::string keep_alive = protocol_->keep_alive(); !keep_alive.empty())
    return send(std::move(keep_alive));
  // A client that cannot be told to wait gives up and sends again, so what it left would be a repeat.
  const bool has_waited = state_ == State::kQueued && time - waiting_since_ > kKeepAliveAfter;
  if (has_waited && protocol_->client_resends() && stream_->has_peer_closed()) shut_down("");
}

void Connection::enforce_timeouts(Instant time) {
  const Millis limit = listener_.settings().idle_timeout;
  if (state_ == State::kHandshaking && time - active_at_ > std::min(limit, kHandshakeTimeout)) {
    fail("it did not finish the TLS handshake");
  } else if (time - active_at_ > limit) {
    // Bytes may have come while the node itself stood still.
    if (state_ == State::kReading && stream_->has_input()) return;
    const std::string reason = fmt::format("idle for {}", format_duration(limit));
    if (memory_.bytes > 0) listener_.record_failure(peer_, reason + " in the middle of a message");
    if (memory_.bytes > 0 && !protocol_->client_resends()) drop("unfinished", 1);
    shut_down(reason);
  } else if (state_ != State::kQueued && memory_.bytes > MemoryBudget::kAllowance &&
             time - progress_at_ > kProgressTimeout && listener_.lacks_memory() && !stream_->has_input()) {
    if (!protocol_->client_resends()) drop("unfinished", 1);
    fail("it stalled in the middle of a message while other clients waited for memory");
  }
}

}  // namespace rollway::net
