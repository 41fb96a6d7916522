#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <string>

#include "node/net/server/memory_budget.h"
#include "node/net/server/server_settings.h"
#include "node/net/transport/stream.h"
#include "shared/base/address.h"

namespace rollway::net {

class Listener;

// One client of a listener. It reads only while the channels have room and the budget allows, and sends
// each answer when the batches up to it are safe. However it ends, it first answers all that it emitted,
// so a client never has to send again what was taken.
class Connection : private ConnectionHandle {
 public:
  Connection(Listener& listener, Fd socket, Address peer);

  // Reads and emits a fair share, then waits for whatever it lacks.
  void process();
  // Sends keep-alives and enforces the time limits. Called a few times a second.
  void tick(Instant time);
  // Reads no more, and closes after the last answer.
  void shut_down(std::string reason);

  // For a client that keeps no copy: reads what it has sent, for the service that stops, and then closes.
  // That takes until the client closes too or pauses. It waits for room, but not for the budget.
  void drain(std::shared_ptr<PendingDrain> pending);
  void resume_draining();
  // Takes what the kernel holds by now, with or without room, and closes.
  void end_draining();
  bool is_draining() const { return drain_ != nullptr; }
  bool drains_for(const ServerSettings& settings) const {
    return drain_ && &drain_->pending->settings == &settings;
  }

  // After a reload of its source.
  void send_reload_message();

  bool would_be_admitted_by(const ServerSettings& settings) const;
  bool is_lingering() const { return state_ == State::kLingering; }
  bool is_closed() const { return state_ == State::kClosed; }

 private:
  enum class State {
    kHandshaking,
    kReading,    // waits for the client's bytes
    kQueued,     // waits in one of the listener's queues
    kCongested,  // waits for its answers to go out
    kClosing,    // waits for its batches to be safe
    kLingering,  // waits for the client to close
    kClosed,
  };

  struct Answer {
    std::string bytes;
    bool is_due = false;
  };

  struct Drain {
    Drain(Loop& loop, std::shared_ptr<PendingDrain> given) : pending(std::move(given)), timer(loop) {}
    ~Drain();

    std::shared_ptr<PendingDrain> pending;
    size_t bytes = 0;
    Instant started_at = now();  // or resumed
    Instant read_at = now();
    std::optional<Instant> catches_up_until;
    bool was_backlogged = false;
    bool awaits_room = false;
    bool has_input_ended = false;
    bool is_cut_off = false;  // it ended while the client was still sending
    Timer timer;
  };

  void emit(std::unique_ptr<Batch> batch, std::string response) override;
  void send(std::string bytes) override;
  void close_after_responses() override { shut_down(""); }
  void drop(std::string_view reason, uint64_t events) override;
  const Json& options() const override;

  const ServerSettings& settings() const;
  void advance();
  bool may_proceed();
  void consume();
  bool may_grow(size_t size);
  void read(size_t max_size);
  void enter(State state);
  void compact_input();
  void send_ready_responses();
  bool is_congested() const;
  bool is_serving() const { return state_ < State::kClosing; }
  void check_waiting(Instant time);
  void enforce_timeouts(Instant time);
  void linger(std::string last_bytes);
  void fail(const std::string& reason);
  void close();

  // In connection_drain.cc.
  void begin_draining();
  void process_after(Millis delay);
  void drain_some();
  size_t read_unparsed();
  bool read_all_unparsed(size_t limit);
  void await_more();
  void catch_up();
  void end_input();
  void finish_draining();

  Listener& listener_;
  Address peer_;
  std::optional<Stream> stream_;
  std::unique_ptr<Drain> drain_;  // before the session, whose constructor may ask for options()
  std::unique_ptr<ServerProtocol> protocol_;
  State state_ = State::kReading;

  std::string input_;
  size_t consumed_ = 0;
  bool has_work_ = false;         // the session can go on without more input
  bool is_socket_empty_ = false;  // the last read emptied the socket
  MemoryBudget::Usage memory_;

  std::deque<Answer> responses_;
  std::string close_reason_;

  Instant active_at_ = now();
  Instant waiting_since_ = now();  // since when it has been waiting for the node
  Instant sent_at_ = now();
  Instant progress_at_ = now();
  size_t read_since_progress_ = 0;
  Lifetime lifetime_;
};

}  // namespace rollway::net
