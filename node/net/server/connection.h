#pragma once

#include <any>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "node/net/server/listener.h"
#include "node/net/transport/stream.h"
#include "node/runtime/ack_queue.h"

namespace rollway::net {

// One client of a listener. It reads only while the channels have room and the memory budget allows, and
// sends each response once the batches up to it are safe. However it ends, it first acknowledges all that it
// emitted, so a client never has to resend what was accepted.
class Connection : private ConnectionHandle {
 public:
  Connection(Listener& listener, Fd socket, Address peer);

  // Reads and emits a fair share, then waits for input, room or memory.
  void process();
  // Sends keep-alives and enforces the time limits. Called a few times a second.
  void tick(Instant time);
  // Stops reading, and closes after the last response. The protocol may tell the client the reason.
  void shut_down(std::optional<std::string> reason = std::nullopt);

  // For a client that does not resend: reads what it has sent into the source that is stopping, then closes.
  // That lasts until the client closes or pauses. It waits for room, but ignores the memory budget.
  void drain(std::shared_ptr<PendingDrain> pending);
  void resume_draining();
  // Reads what the kernel already holds, even under backpressure, and closes.
  void end_draining();
  bool is_draining() const { return drain_ != nullptr; }
  bool drains_for(const ServerSettings& settings) const {
    return drain_ && &drain_->pending->settings == &settings;
  }

  void send_reload_message();

  bool would_be_admitted_by(const ServerSettings& settings) const;
  bool is_lingering() const { return state_ == State::kLingering; }
  bool is_closed() const { return state_ == State::kClosed; }

 private:
  enum class State {
    kHandshaking,
    kReading,    // waits for the client's bytes
    kQueued,     // waits in one of the listener's queues
    kCongested,  // waits for its responses to be sent
    kClosing,    // waits for its batches to be safe
    kLingering,  // waits for the client to close
    kClosed,
  };

  struct Drain {
    Drain(Loop& loop, std::shared_ptr<PendingDrain> given) : pending(std::move(given)), timer(loop) {}
    ~Drain() {
      if (catches_up_until) pending->is_catching_up = false;
    }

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
  void close_after_responses() override { shut_down(); }
  void drop(std::string_view reason, uint64_t events) override { settings().port.drop(reason, events); }
  const std::any& any_options() const override { return settings().options; }

  const ServerSettings& settings() const { return drain_ ? drain_->pending->settings : listener_.settings(); }
  std::string_view unconsumed() const { return std::string_view(input_).substr(consumed_); }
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
  std::unique_ptr<Drain> drain_;  // before the protocol, whose constructor may ask for options()
  std::unique_ptr<ServerProtocol> protocol_;
  State state_ = State::kReading;

  std::string input_;
  size_t consumed_ = 0;
  bool has_work_ = false;         // the protocol can continue without more input
  bool is_socket_empty_ = false;  // the last read emptied the socket
  MemoryBudget::Usage memory_;

  AckQueue<std::string> responses_;
  std::optional<std::string> close_reason_;

  Instant active_at_ = now();      // for the idle timeout
  Instant waiting_since_ = now();  // for room or for a response
  Instant sent_at_ = now();
  Instant progress_at_ = now();  // for kProgressTimeout
  size_t read_since_progress_ = 0;
  Lifetime lifetime_;
};

}  // namespace rollway::net
