// The part of Connection that reads a client to its end when its source stops.
//
// Such a client gets no answers and keeps no copy, so it takes a message for delivered once its own kernel
// has it. The node closes its side first, which makes rsyslog and the like stop sending. It then reads until
// the client closes too or goes quiet. A client that just goes on is reset at a moment when nothing is
// unread, so that its next write fails.
#include <algorithm>

#include "node/net/connection.h"
#include "node/net/listener.h"
#include "shared/base/log.h"

namespace rollway {
namespace {

// Longer than a round trip, which is what a client needs to go on after the node had stopped reading.
constexpr Millis kQuietTime = 250ms;
// For a client that keeps sending. The time starts again after each wait for room.
constexpr Millis kMaxDrainTime = 500ms;
// More than the kernels at both ends hold by default.
constexpr size_t kMaxDrainBytes = 16 * kMiB;
constexpr size_t kReadSize = 64 * kKiB;
constexpr int kDrainStepsInTurn = 16;

}  // namespace

void Connection::drain(std::shared_ptr<const Draining> draining) {
  if (!is_serving()) return;
  drain_ = std::make_unique<Drain>(listener_.loop(), std::move(draining));
  if (state_ != State::kHandshaking) return begin_draining();
  drain_->timer.start(kMaxDrainTime, [this] { close(); });
}

void Connection::begin_draining() {
  state_ = State::kReading;
  drain_->started_at = drain_->read_at = now();
  if (!session_->sends_answers()) stream_->end_output();
  drain_->timer.start(0ms, [this] { take_turn(); });
}

void Connection::resume_draining() {
  if (!std::exchange(drain_->awaits_room, false)) return;
  drain_->started_at = now();
  drain_->timer.start(0ms, [this] { take_turn(); });
}

void Connection::drain_some() {
  drain_->timer.cancel();
  for (int step = 0; step < kDrainStepsInTurn; ++step) {
    // Only a client that has something to give needs room.
    if ((has_work_ || stream_->has_input()) && !service().outlet.has_room()) {
      drain_->awaits_room = true;
      return;
    }
    if (has_work_) {
      consume();
      continue;
    }
    if (drain_->bytes >= kMaxDrainBytes) return end_draining();
    settle_account();
    const size_t size = stream_->read(input_, kReadSize);
    if (size == 0) return stream_->is_at_end() ? finish_draining(false) : await_more();
    has_work_ = true;
    drain_->bytes += size;
    drain_->read_at = now();
  }
  drain_->timer.start(0ms, [this] { take_turn(); });
}

void Connection::await_more() {
  if (since(drain_->read_at) >= kQuietTime) return finish_draining(false);
  // Between two messages if possible.
  const Millis limit = consumed_ == input_.size() ? kMaxDrainTime : 2 * kMaxDrainTime;
  if (since(drain_->started_at) >= limit) return finish_draining(true);
  drain_->timer.start(kQuietTime - since(drain_->read_at), [this] { take_turn(); });
  enter(State::kReading);
}

void Connection::end_draining() {
  if (state_ == State::kHandshaking) return close();
  // Beyond this kernel's bytes, it takes those of the client's kernel for as long as they keep coming.
  const size_t limit = std::max(kMaxDrainBytes, drain_->bytes + stream_->waiting_bytes());
  read_waiting(limit);
  if (drain_->bytes > limit) {
    listener_.note_failure(peer_,
                           "it was still sending when its source stopped, so its last messages are lost");
  }
  finish_draining(!stream_->is_at_end() && since(drain_->read_at) < kQuietTime);
}

// Returns whether there was anything.
bool Connection::read_waiting(size_t limit) {
  const size_t before = drain_->bytes;
  try {
    do {
      while (has_work_) consume();
      if (drain_->bytes > limit) break;
      settle_account();
      const size_t size = stream_->read(input_, kReadSize);
      has_work_ = size > 0;
      drain_->bytes += size;
    } while (has_work_);
  } catch (const Error& error) {
    // All that came before the failure has been read.
    log::debug("{}: {}: {}", service().label, peer_.text(), error.what());
  }
  if (drain_->bytes > before) drain_->read_at = now();
  return drain_->bytes > before;
}

// What a quiet client left without an end is its last message. From one that is cut off it is half a message.
void Connection::finish_draining(bool is_cut_off) {
  const bool sends_answers = session_->sends_answers();
  if (!sends_answers && !stream_->is_at_end()) {
    stream_->end_input();
    is_cut_off |= read_waiting(drain_->bytes + kMaxDrainBytes);
    stream_->abandon();
  }
  const std::string_view rest = std::string_view(input_).substr(consumed_);
  if (!is_cut_off) {
    session_->finish(rest);
  } else if (!rest.empty()) {
    drop("unfinished", 1);
    listener_.note_failure(peer_, "its source stopped in the middle of a message");
  }
  sends_answers ? retire("") : close();
}

}  // namespace rollway
