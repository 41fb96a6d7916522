#include "node/net/server/connection.h"

#include <algorithm>

#include "shared/log/log.h"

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

// A draining client that is silent for this long has finished. It exceeds a round trip, which a client needs
// to continue after backpressure.
constexpr Millis kQuietTime = 250ms;
// How long a draining client may keep sending. The time starts again after each wait for room.
constexpr Millis kSendingTime = 500ms;
// The same after backpressure, when its kernel may have megabytes to send over a slow link.
constexpr Millis kBackloggedSendingTime = 2s;
// A client that has sent this much during a drain is not just emptying its kernel's buffer.
constexpr size_t kFastClientBytes = 8 * kMiB;
constexpr Millis kCatchUpTime = 100ms;
// The most that is read without parsing: more than the kernels at both ends hold by default.
constexpr size_t kMaxUnparsed = 16 * kMiB;
constexpr size_t kDrainReadSize = 64 * kKiB;

}  // namespace

Connection::Connection(Listener& listener, Fd socket, Address peer)
    : listener_(listener),
      peer_(std::move(peer)),
      stream_(std::in_place, listener.loop(), std::move(socket)),
      protocol_(listener.settings().make_protocol(*this)) {
  stream_->on_drained([this] { send_ready_responses(); });
  enter(listener.settings().tls ? State::kHandshaking : State::kReading);
  if (state_ == State::kReading) return;
  stream_->secure(*listener.settings().tls, "", [this](const std::optional<Error>& failure) {
    if (failure) return fail(failure->what());
    // The source may have been replaced during the handshake.
    enter(State::kReading);
    if (drain_) return begin_draining();
    if (!listener_.is_serving() || !would_be_admitted_by(listener_.settings())) shut_down();
  });
}

bool Connection::would_be_admitted_by(const ServerSettings& settings) const {
  if (!is_serving()) return true;
  const TlsSession* tls = stream_->tls();
  if (tls == nullptr || !settings.tls) return tls == nullptr && !settings.tls;
  return state_ == State::kHandshaking || tls->is_admitted_by(*settings.tls);
}

void Connection::send_reload_message() {
  std::string message = is_serving() && !drain_ ? protocol_->reload_message() : "";
  // The client could not have known of a shorter idle timeout.
  if (!message.empty()) active_at_ = now();
  send(std::move(message));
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
    // Such a client will not resend the partial message that it sent before the connection broke.
    if (!protocol_->client_resends()) protocol_->finish(unconsumed());
    fail(error.what());
  }
  compact_input();
}

void Connection::advance() {
  for (int step = 0; step < kStepsPerTurn; ++step) {
    if (!has_work_ && is_socket_empty_ && !stream_->is_at_end()) return enter(State::kReading);
    if (!may_proceed()) return;
    if (has_work_) {
      // A protocol that decompresses its input grows without reading.
      if (protocol_->footprint() > 0 && !may_grow(0)) return;
      consume();
    } else if (stream_->is_at_end()) {
      protocol_->finish(unconsumed());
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
  std::string_view rest = unconsumed();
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

// Frees the consumed input, and reports the remaining memory to the budget.
void Connection::compact_input() {
  if (!is_serving()) consumed_ = input_.size();
  if (consumed_ > 0) std::string(input_, std::exchange(consumed_, 0)).swap(input_);
  listener_.set_usage(memory_, is_serving() ? input_.size() + protocol_->footprint() : 0);
}

void Connection::emit(std::unique_ptr<Batch> batch, std::string response) {
  if (!batch || batch->events.empty()) {
    if (!response.empty()) responses_.push(std::move(response), nullptr);
    return send_ready_responses();
  }
  const ServerSettings& settings = this->settings();
  if (settings.peer_field) {
    // Events that shared their fields before still share them.
    Value before;
    Value after;
    for (Event& event : batch->events) {
      if (!event.fields.same_as(before)) after = settings.with_peer(event.fields, peer_.host, batch->arena);
      before = std::exchange(event.fields, after);
    }
  }
  const AckFlag is_safe = std::make_shared<bool>(false);
  responses_.push(std::move(response), is_safe);
  settings.port.emit(std::move(batch), lifetime_.guard([this, is_safe] {
    *is_safe = true;
    send_ready_responses();
  }));
}

void Connection::send(std::string bytes) {
  if (bytes.empty()) return;
  sent_at_ = now();
  stream_->write(std::move(bytes));
}

bool Connection::is_congested() const {
  return responses_.size() >= kMaxPendingResponses || stream_->backlog() > kMaxBacklogSize;
}

void Connection::send_ready_responses() {
  if (state_ >= State::kLingering) return;
  std::string ready;
  responses_.pop_acknowledged([&ready](const std::string& response) { ready += response; });
  active_at_ = now();
  if (!ready.empty()) waiting_since_ = active_at_;
  send(std::move(ready));

  if (state_ == State::kCongested && !is_congested()) {
    enter(State::kQueued);
    listener_.requeue(*this);
  } else if (state_ == State::kClosing && responses_.empty()) {
    linger(close_reason_ ? protocol_->close_message(*close_reason_) : "");
  }
}

void Connection::linger(std::string last_bytes) {
  send(std::move(last_bytes));
  state_ = State::kLingering;
  stream_->linger([this] { close(); });
}

void Connection::shut_down(std::optional<std::string> reason) {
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

// Keeps a client that waits for the node connected, or times it out if its protocol has a limit.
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
  // Without keep-alives a client times out and resends elsewhere, so its unread input would be a duplicate.
  const bool has_waited = state_ == State::kQueued && time - waiting_since_ > kKeepAliveAfter;
  if (has_waited && protocol_->client_resends() && stream_->has_peer_closed()) shut_down();
}

void Connection::enforce_timeouts(Instant time) {
  const Millis limit = listener_.settings().listener.idle_timeout;
  if (state_ == State::kHandshaking && time - active_at_ > std::min(limit, kHandshakeTimeout)) {
    fail("the TLS handshake timed out");
  } else if (time - active_at_ > limit) {
    // Input may have arrived while this process was paused.
    if (state_ == State::kReading && stream_->has_input()) return;
    const std::string reason = fmt::format("idle for {}", format_duration(limit));
    if (memory_.bytes > 0) listener_.record_failure(peer_, reason + " in the middle of a message");
    if (memory_.bytes > 0 && !protocol_->client_resends()) drop("unfinished", 1);
    shut_down(reason);
  } else if (state_ != State::kQueued && memory_.bytes > MemoryBudget::kAllowance &&
             time - progress_at_ > kProgressTimeout && listener_.lacks_memory() && !stream_->has_input()) {
    if (!protocol_->client_resends()) drop("unfinished", 1);
    fail("the client stalled in the middle of a message while other clients waited for memory");
  }
}

// Draining. A client that does not resend counts a message as delivered once its own kernel has it. So the
// node closes its side first, which makes rsyslog and similar clients stop sending. It then reads until the
// client closes or goes quiet. A client that keeps sending is cut off at a moment when nothing is unread, so
// that its kernel holds nothing and its next write fails. If it sends faster than the node parses, there is
// no such moment, so the node first catches up by reading without parsing.
void Connection::drain(std::shared_ptr<PendingDrain> pending) {
  if (!is_serving()) return;
  drain_ = std::make_unique<Drain>(listener_.loop(), std::move(pending));
  if (state_ != State::kHandshaking) return begin_draining();
  drain_->timer.start(kSendingTime, [this] { close(); });
}

void Connection::begin_draining() {
  state_ = State::kReading;
  drain_->started_at = drain_->read_at = now();
  drain_->was_backlogged = stream_->waiting_bytes() >= kDrainReadSize / 2;
  if (!protocol_->sends_responses()) stream_->end_output();
  process_after(0ms);
}

void Connection::process_after(Millis delay) {
  drain_->timer.start(delay, [this] { process(); });
}

void Connection::resume_draining() {
  if (!std::exchange(drain_->awaits_room, false)) return;
  drain_->started_at = now();
  process_after(0ms);
}

void Connection::drain_some() {
  drain_->timer.cancel();
  if (drain_->catches_up_until && !drain_->has_input_ended) return catch_up();
  for (int step = 0; step < kStepsPerTurn; ++step) {
    if (drain_->has_input_ended && !has_work_) return finish_draining();
    // Only a client that has input needs room.
    if ((has_work_ || stream_->has_input()) && !settings().port.has_room()) {
      drain_->awaits_room = true;
      return;
    }
    if (has_work_) {
      consume();
    } else if (drain_->bytes >= kFastClientBytes) {
      return catch_up();
    } else {
      compact_input();
      if (read_unparsed() == 0) return await_more();
    }
  }
  process_after(0ms);
}

size_t Connection::read_unparsed() {
  size_t size = 0;
  try {
    size = stream_->read(input_, kDrainReadSize);
  } catch (const Error& error) {
    // All input from before the failure has been read.
    log::debug("{}: {}: {}", settings().label, peer_.text(), error.what());
    drain_->has_input_ended = true;
  }
  drain_->has_input_ended |= stream_->is_at_end();
  if (size == 0) return 0;
  has_work_ = true;
  drain_->bytes += size;
  drain_->read_at = now();
  return size;
}

// Returns whether it read all the input that has arrived.
bool Connection::read_all_unparsed(size_t limit) {
  while (input_.size() < limit) {
    if (read_unparsed() == 0) return true;
  }
  return false;
}

void Connection::await_more() {
  const Millis silence = since(drain_->read_at);
  Millis limit = drain_->was_backlogged ? kBackloggedSendingTime : kSendingTime;
  // Wait a little longer, so as to end between two messages.
  if (consumed_ < input_.size()) limit += kQuietTime;
  if (drain_->has_input_ended || silence >= kQuietTime || since(drain_->started_at) >= limit) {
    end_input();
    if (!has_work_) return finish_draining();
    return process_after(0ms);
  }
  process_after(kQuietTime - silence);
  enter(State::kReading);
}

// Reads without parsing. Only one connection does so at a time, to bound the memory.
void Connection::catch_up() {
  if (!drain_->catches_up_until) {
    if (std::exchange(drain_->pending->is_catching_up, true)) return process_after(10ms);
    drain_->catches_up_until = now() + kCatchUpTime;
  }
  // After kCatchUpTime or half of kMaxUnparsed, it stops as soon as nothing is unread.
  if (read_all_unparsed(kMaxUnparsed) && !drain_->has_input_ended && now() < *drain_->catches_up_until &&
      input_.size() < kMaxUnparsed / 2) {
    process_after(std::chrono::ceil<Millis>(*drain_->catches_up_until - now()));
    return enter(State::kReading);
  }
  end_input();
  process_after(0ms);
}

void Connection::end_input() {
  if (drain_->has_input_ended) return;
  const bool has_caught_up = read_all_unparsed(kMaxUnparsed);
  if (drain_->has_input_ended) return;
  // A client that gets responses learns from them what was not accepted.
  if (!protocol_->sends_responses()) {
    stream_->end_input();
    read_all_unparsed(input_.size() + stream_->waiting_bytes() + kDrainReadSize);
    stream_->abandon();
    if (!has_caught_up) {
      listener_.record_failure(
          peer_, "the client sent too fast to be stopped between messages, so its last ones are lost");
    }
  }
  drain_->has_input_ended = true;
  drain_->is_cut_off = since(drain_->read_at) < kQuietTime;
}

void Connection::end_draining() {
  if (state_ == State::kHandshaking) return close();
  end_input();
  while (has_work_) consume();
  finish_draining();
}

// Unterminated input is the last message of a quiet client, but only part of one if the client was cut off.
void Connection::finish_draining() {
  if (!drain_->is_cut_off) {
    protocol_->finish(unconsumed());
  } else if (!unconsumed().empty()) {
    drop("unfinished", 1);
    listener_.record_failure(peer_, "the source stopped in the middle of a message");
  }
  protocol_->sends_responses() ? shut_down() : close();
}

}  // namespace rollway::net
