#include "node/net/server/connection.h"

#include <algorithm>

#include "node/net/server/listener.h"

namespace rollway::net {
namespace {

constexpr int kStepsInTurn = 16;
constexpr size_t kMaxReadSize = 256 * kKiB;
constexpr size_t kMaxAnswers = 1024;
constexpr size_t kMaxBacklogSize = 16 * kKiB;
constexpr Millis kKeepAliveAfter = 750ms;
constexpr Millis kMaxHandshake = 30s;
constexpr Millis kMaxLinger = 1s;
// While others wait for memory, a client that holds some must send this much in this time.
constexpr size_t kPaceBytes = 16 * kKiB;
constexpr Millis kPaceTime = 2s;

}  // namespace

Connection::Connection(Listener& listener, Fd socket, Address peer)
    : listener_(listener),
      peer_(std::move(peer)),
      stream_(std::in_place, listener.loop(), std::move(socket)),
      session_(listener.service().make_protocol(*this)) {
  stream_->on_drained([this] { send_due_answers(); });
  if (!listener.service().tls) {
    enter(State::kReading);
    return;
  }
  state_ = State::kHandshaking;
  stream_->secure(*listener.service().tls, "", [this](const std::optional<Error>& failure) {
    if (failure) return fail(failure->what());
    // The source may have been replaced during the handshake.
    enter(State::kReading);
    if (drain_) return begin_draining();
    if (!listener_.is_serving() || !would_be_admitted_by(listener_.service())) retire("");
  });
}

bool Connection::would_be_admitted_by(const Service& service) const {
  if (!is_serving()) return true;
  const TlsSession* tls = stream_->tls();
  if (tls == nullptr || !service.tls) return tls == nullptr && !service.tls;
  return state_ == State::kHandshaking || tls->is_admitted_by(*service.tls);
}

void Connection::tell_news() {
  std::string news = is_serving() && !drain_ ? session_->news() : "";
  // The client could not have known of a shorter idle timeout.
  if (!news.empty()) active_at_ = now();
  say(std::move(news));
}

void Connection::enter(State state) {
  if (state_ == State::kQueued || state_ == State::kCongested) paced_at_ = now();
  state_ = state;
  if (state == State::kReading) stream_->when_readable([this] { take_turn(); });
}

void Connection::take_turn() {
  if (!is_serving()) return;
  is_drained_ = false;
  try {
    drain_ ? drain_some() : advance();
  } catch (const Error& error) {
    // What such a client sent before its connection broke exists nowhere else.
    if (!session_->client_resends()) session_->finish(std::string_view(input_).substr(consumed_));
    fail(error.what());
  }
  settle_account();
}

void Connection::advance() {
  for (int step = 0; step < kStepsInTurn; ++step) {
    if (!has_work_ && is_drained_ && !stream_->is_at_end()) return enter(State::kReading);
    if (!may_proceed()) return;
    if (has_work_) {
      // A session that expands its input grows without reading.
      if (session_->footprint() > 0 && !may_draw(0)) return;
      consume();
    } else if (stream_->is_at_end()) {
      session_->finish(std::string_view(input_).substr(consumed_));
      hang_up();
    } else {
      settle_account();
      const size_t wanted = std::min<size_t>(session_->read_size_hint(input_), kMaxReadSize);
      if (!may_draw(wanted)) return;
      read(wanted);
    }
    if (!is_serving()) return;
  }
  enter(State::kQueued);
  listener_.yield(*this);
}

bool Connection::may_proceed() {
  if (is_congested()) {
    enter(State::kCongested);
    return false;
  }
  if (listener_.is_serving() && (session_->is_greeting() || listener_.service().port.has_room())) return true;
  enter(State::kQueued);
  listener_.await_room(*this);
  return false;
}

void Connection::consume() {
  std::string_view rest = std::string_view(input_).substr(consumed_);
  has_work_ = session_->consume(rest);
  consumed_ = input_.size() - rest.size();
}

bool Connection::may_draw(size_t size) {
  listener_.hold(account_, input_.size() + session_->footprint());
  if (listener_.budget().may_draw(account_, size)) return true;
  enter(State::kQueued);
  listener_.await_memory(*this);
  return false;
}

void Connection::read(size_t wanted) {
  const size_t size = stream_->read(input_, wanted);
  has_work_ = size > 0;
  is_drained_ = size < wanted;
  if (size > 0) active_at_ = moved_at_ = now();
  read_since_paced_ += size;
  if (read_since_paced_ >= kPaceBytes || account_.held <= Budget::kAllowance) {
    read_since_paced_ = 0;
    paced_at_ = active_at_;
  }
}

void Connection::settle_account() {
  if (!is_serving()) consumed_ = input_.size();
  if (consumed_ > 0) std::string(input_, std::exchange(consumed_, 0)).swap(input_);
  listener_.hold(account_, is_serving() ? input_.size() + session_->footprint() : 0);
}

void Connection::emit(std::unique_ptr<Batch> batch, std::string answer) {
  if (!batch || batch->events.empty()) {
    if (!answer.empty()) answers_.push_back({std::move(answer), true});
    return send_due_answers();
  }
  const Service& service = this->service();
  if (service.peer_field) {
    Value before;
    Value after;
    for (Event& event : batch->events) {
      if (!event.fields.same_as(before)) after = service.with_peer(event.fields, peer_.host, batch->arena);
      before = std::exchange(event.fields, after);
    }
  }
  // An answer stays where it is until it is due.
  Answer& waiting = answers_.emplace_back(Answer{std::move(answer)});
  service.port.emit(std::move(batch), lifetime_.guard([this, &waiting] {
    waiting.is_due = true;
    send_due_answers();
  }));
}

void Connection::say(std::string bytes) {
  if (bytes.empty()) return;
  spoke_at_ = now();
  stream_->write(std::move(bytes));
}

void Connection::drop(std::string_view reason, uint64_t events) { service().port.drop(reason, events); }

const Service& Connection::service() const {
  return drain_ ? drain_->draining->service : listener_.service();
}

const Json& Connection::options() const { return service().options; }

bool Connection::is_congested() const {
  return answers_.size() >= kMaxAnswers || stream_->backlog() > kMaxBacklogSize;
}

void Connection::send_due_answers() {
  if (state_ >= State::kLingering) return;
  std::string due;
  for (; !answers_.empty() && answers_.front().is_due; answers_.pop_front()) due += answers_.front().bytes;
  active_at_ = now();
  if (!due.empty()) moved_at_ = active_at_;
  say(std::move(due));

  if (state_ == State::kCongested && !is_congested()) {
    enter(State::kQueued);
    listener_.yield(*this);
  } else if (state_ == State::kRetiring && answers_.empty()) {
    part(parting_reason_.empty() ? "" : session_->close_message(parting_reason_));
  }
}

void Connection::part(std::string last_words) {
  say(std::move(last_words));
  state_ = State::kLingering;
  stream_->linger([this] { close(); });
}

void Connection::retire(std::string reason) {
  if (!is_serving()) return;
  if (state_ != State::kHandshaking) parting_reason_ = std::move(reason);
  state_ = State::kRetiring;
  drain_.reset();
  send_due_answers();
}

void Connection::fail(const std::string& reason) {
  listener_.note_failure(peer_, reason);
  retire(reason);
}

void Connection::close() {
  if (is_closed()) return;
  state_ = State::kClosed;
  stream_.reset();
  drain_.reset();
  settle_account();
  listener_.note_closed(*this);
}

void Connection::tick(Instant time) {
  if (is_closed() || drain_) return;
  if (stream_->is_broken() && session_->client_resends()) return close();
  if (state_ == State::kLingering) {
    if (time - active_at_ > kMaxLinger) close();
    return;
  }
  if (!is_serving()) settle_account();
  tend_waiting(time);
  if (is_serving() && listener_.is_serving()) enforce_timeouts(time);
}

void Connection::tend_waiting(Instant time) {
  const bool owes = state_ == State::kQueued || !answers_.empty();
  (owes ? active_at_ : moved_at_) = time;
  if (const Millis limit = session_->max_wait(); limit > 0ms) {
    if (time - moved_at_ > limit) part(session_->timeout_response());
    return;
  }
  if ((!owes && account_.held == 0) || time - spoke_at_ < kKeepAliveAfter || stream_->backlog() > 0) return;
  spoke_at_ = time;
  if (std::string sign = session_->keep_alive(); !sign.empty()) return say(std::move(sign));
  // A client that cannot be told to wait gives up and sends again, so what it left would be a repeat.
  const bool has_waited = state_ == State::kQueued && time - moved_at_ > kKeepAliveAfter;
  if (has_waited && session_->client_resends() && stream_->has_peer_left()) retire("");
}

void Connection::enforce_timeouts(Instant time) {
  const Millis limit = listener_.service().idle_timeout;
  if (state_ == State::kHandshaking && time - active_at_ > std::min(limit, kMaxHandshake)) {
    fail("it did not finish the TLS handshake");
  } else if (time - active_at_ > limit) {
    // Bytes may have come while the node itself stood still.
    if (state_ == State::kReading && stream_->has_input()) return;
    const std::string reason = fmt::format("idle for {}", format_duration(limit));
    if (account_.held > 0) listener_.note_failure(peer_, reason + " in the middle of a message");
    if (account_.held > 0 && !session_->client_resends()) drop("unfinished", 1);
    retire(reason);
  } else if (state_ != State::kQueued && account_.held > Budget::kAllowance && time - paced_at_ > kPaceTime &&
             listener_.lacks_memory() && !stream_->has_input()) {
    if (!session_->client_resends()) drop("unfinished", 1);
    fail("it stalled in the middle of a message while other clients waited for memory");
  }
}

}  // namespace rollway::net
