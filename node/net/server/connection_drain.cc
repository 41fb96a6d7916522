// The part of Connection that reads a client to its end when its source stops.
//
// Such a client keeps no copy, and takes a message for delivered once its own kernel has it. The node closes
// its side first, which makes rsyslog and the like stop sending. It then reads until the client closes too or
// goes quiet. A client that just goes on is cut off at a moment when nothing is unread, so that its kernel
// holds nothing and its next write fails. If it sends faster than the node parses, there is no such moment,
// so the node first catches up by reading without parsing.
#include "node/net/server/connection.h"
#include "node/net/server/listener.h"
#include "shared/log/log.h"

namespace rollway::net {
namespace {

// Longer than a round trip, which is what a client needs to go on after the node had stopped reading.
constexpr Millis kQuietTime = 250ms;
// How long a client may go on sending. The time starts again after each wait for room.
constexpr Millis kSendingTime = 500ms;
// The same for one that was held up, whose kernel may have megabytes to send over a slow link.
constexpr Millis kBackloggedSendingTime = 2s;
// A client that has sent this much is not just emptying its kernel's buffer.
constexpr size_t kFastClientBytes = 8 * kMiB;
constexpr Millis kCatchUpTime = 100ms;
// The most that is read without parsing: more than the kernels at both ends hold by default.
constexpr size_t kMaxUnparsed = 16 * kMiB;
constexpr size_t kReadSize = 64 * kKiB;
constexpr int kStepsPerTurn = 16;

}  // namespace

Connection::Drain::~Drain() {
  if (catches_up_until) pending->is_catching_up = false;
}

void Connection::drain(std::shared_ptr<PendingDrain> pending) {
  if (!is_serving()) return;
  drain_ = std::make_unique<Drain>(listener_.loop(), std::move(pending));
  if (state_ != State::kHandshaking) return begin_draining();
  drain_->timer.start(kSendingTime, [this] { close(); });
}

void Connection::begin_draining() {
  state_ = State::kReading;
  drain_->started_at = drain_->read_at = now();
  drain_->was_backlogged = stream_->waiting_bytes() >= kReadSize / 2;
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
    // Only a client that has something to give needs room.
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
    size = stream_->read(input_, kReadSize);
  } catch (const Error& error) {
    // All that came before the failure has been read.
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

// Returns whether it reached the end of what has come.
bool Connection::read_all_unparsed(size_t limit) {
  while (input_.size() < limit) {
    if (read_unparsed() == 0) return true;
  }
  return false;
}

void Connection::await_more() {
  const Millis silence = since(drain_->read_at);
  Millis limit = drain_->was_backlogged ? kBackloggedSendingTime : kSendingTime;
  // It is worth a little longer to end between two messages.
  if (consumed_ < input_.size()) limit += kQuietTime;
  if (drain_->has_input_ended || silence >= kQuietTime || since(drain_->started_at) >= limit) {
    end_input();
    if (!has_work_) return finish_draining();
    return process_after(0ms);
  }
  process_after(kQuietTime - silence);
  enter(State::kReading);
}

// One client at a time, to bound the memory.
void Connection::catch_up() {
  if (!drain_->catches_up_until) {
    if (std::exchange(drain_->pending->is_catching_up, true)) return process_after(10ms);
    drain_->catches_up_until = now() + kCatchUpTime;
  }
  // Past the time or half the memory, the first moment at which nothing is unread will do.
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
  // A client that gets answers knows from them what was not taken.
  if (!protocol_->sends_responses()) {
    stream_->end_input();
    read_all_unparsed(input_.size() + stream_->waiting_bytes() + kReadSize);
    stream_->abandon();
    if (!has_caught_up) {
      listener_.record_failure(peer_,
                               "it sent too fast to be stopped between messages, so its last ones are lost");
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

// What a quiet client left without an end is its last message. From one that is cut off it is half a message.
void Connection::finish_draining() {
  const std::string_view rest = std::string_view(input_).substr(consumed_);
  if (!drain_->is_cut_off) {
    protocol_->finish(rest);
  } else if (!rest.empty()) {
    drop("unfinished", 1);
    listener_.record_failure(peer_, "its source stopped in the middle of a message");
  }
  protocol_->sends_responses() ? shut_down("") : close();
}

}  // namespace rollway::net
