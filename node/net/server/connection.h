#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <string>

#include "node/net/server/budget.h"
#include "node/net/server/service.h"
#include "node/net/transport/stream.h"
#include "shared/base/address.h"

namespace rollway::net {

class Listener;

// One client of a listener. It reads only while the channels have room and the budget allows, and sends
// each answer when the batches up to it are safe. However it ends, it first answers all that it emitted,
// so a client never has to send again what was taken.
class Connection : private Peer {
 public:
  Connection(Listener& listener, Fd socket, Address peer);

  // Reads and emits a fair share, then waits for whatever it lacks.
  void take_turn();
  // Sends keep-alives and enforces the time limits. Called a few times a second.
  void tick(Instant time);
  // Reads no more, and closes after the last answer.
  void retire(std::string reason);

  // For a client that keeps no copy: reads what it has sent, for the service that stops, and then closes.
  // That takes until the client closes too or pauses. It waits for room, but not for the budget.
  void drain(std::shared_ptr<Draining> draining);
  void resume_draining();
  // Takes what the kernel holds by now, with or without room, and closes.
  void end_draining();
  bool is_draining() const { return drain_ != nullptr; }
  bool drains_for(const Service& service) const { return drain_ && &drain_->draining->service == &service; }

  // After a reload of its source.
  void tell_news();

  bool would_be_admitted_by(const Service& service) const;
  bool is_lingering() const { return state_ == State::kLingering; }
  bool is_closed() const { return state_ == State::kClosed; }

 private:
  enum class State {
    kHandshaking,
    kReading,    // waits for the client's bytes
    kQueued,     // waits in one of the listener's queues
    kCongested,  // waits for its answers to go out
    kRetiring,   // waits for its batches to be safe
    kLingering,  // waits for the client to close
    kClosed,
  };

  struct Answer {
    std::string bytes;
    bool is_due = false;
  };

  struct Drain {
    Drain(Loop& loop, std::shared_ptr<Draining> given) : draining(std::move(given)), timer(loop) {}
    ~Drain();

    std::shared_ptr<Draining> draining;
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

  void emit(std::unique_ptr<Batch> batch, std::string answer) override;
  void say(std::string bytes) override;
  void hang_up() override { retire(""); }
  void drop(std::string_view reason, uint64_t events) override;
  const Json& options() const override;

  const Service& service() const;
  void advance();
  bool may_proceed();
  void consume();
  bool may_draw(size_t size);
  void read(size_t wanted);
  void enter(State state);
  void settle_account();
  void send_due_answers();
  bool is_congested() const;
  bool is_serving() const { return state_ < State::kRetiring; }
  void tend_waiting(Instant time);
  void enforce_timeouts(Instant time);
  void part(std::string last_words);
  void fail(const std::string& reason);
  void close();

  // In connection_drain.cc.
  void begin_draining();
  void take_turn_after(Millis delay);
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
  std::unique_ptr<ServerProtocol> session_;
  State state_ = State::kReading;

  std::string input_;
  size_t consumed_ = 0;
  bool has_work_ = false;    // the session can go on without more input
  bool is_drained_ = false;  // the last read emptied the socket
  Budget::Account account_;

  std::deque<Answer> answers_;
  std::string parting_reason_;

  Instant active_at_ = now();
  Instant moved_at_ = now();  // since when it has been waiting for the node
  Instant spoke_at_ = now();
  Instant paced_at_ = now();
  size_t read_since_paced_ = 0;
  Lifetime lifetime_;
};

}  // namespace rollway::net
