#pragma once

#include <deque>
#include <memory>
#include <string>
#include <vector>

#include "node/net/client/client_protocol.h"
#include "node/net/client/connector.h"
#include "node/runtime/sink.h"

namespace rollway::net {

// A delivery on its way, as one message or several.
struct Shipment {
  SinkPort* port = nullptr;
  Delivery delivery;
  size_t unfinished = 0;  // messages
  std::vector<Event> unsent;
  std::vector<Rejection> rejections;
};

// What the links of one sink share. A reload changes it under them.
struct ClientSettings {
  std::string label;  // for the log
  Json options;
  std::shared_ptr<const TlsContext> tls;
  ClientProtocolFactory make_protocol;
  size_t window = 1;
  Millis timeout{};
  Millis patience{};
  Millis max_backoff{};
};

// The connection to one host, made again for ever with a growing pause. A host fails by closing, by
// breaking the protocol, or by silence; one that says it is alive may take as long as it likes.
class HostConnection {
 public:
  // `on_change` must not call the link back before it returns.
  HostConnection(Node& node, Address address, const ClientSettings& settings, Callback on_change);

  const Address& address() const { return address_; }
  bool is_open() const { return state_ == State::kOpen; }
  bool is_ready() const;
  // Whether it let batches down of late, and has acknowledged none since. It then gets one at a time.
  bool is_suspect() const { return now() < suspect_until_; }
  size_t load() const { return messages_.size(); }
  // For how long it has held batches without acknowledging any.
  Millis stalled_for() const { return messages_.empty() ? 0ms : since(progress_at_); }
  // Why it does not work, or "" if it does or has not been tried.
  const std::string& failure() const { return failure_; }
  bool carries_for(const SinkPort* port) const;

  void send(SinkPort& port, Delivery delivery);
  // The shipments that have ended, well or badly.
  std::vector<std::shared_ptr<Shipment>> take_finished() { return std::exchange(finished_, {}); }

  // Gives up the connection, and all that it holds.
  void fail(const std::string& reason);
  // Takes nothing more until all is acknowledged, then connects anew.
  void renew();

  status::Host status() const;

 private:
  enum class State { kResting, kDialling, kGreeting, kOpen };

  struct Message {
    std::shared_ptr<Shipment> shipment;
    BatchPtr part;
    size_t acknowledged = 0;  // events
  };

  void dial();
  void greet(std::unique_ptr<Stream> stream);
  void receive();
  void read_answers();
  void acknowledge(size_t events);
  void finish_oldest();
  void transmit();
  bool awaits_answer() const { return state_ != State::kOpen || !messages_.empty() || is_pinging_; }
  void watch_time();
  void on_time();

  Node& node_;
  Address address_;
  const ClientSettings& settings_;
  Callback on_change_;

  State state_ = State::kResting;
  std::unique_ptr<Connector> connector_;
  std::unique_ptr<Stream> stream_;
  std::unique_ptr<ClientProtocol> protocol_;
  std::string input_;
  bool is_renewing_ = false;
  bool is_pinging_ = false;

  std::deque<Message> messages_;
  size_t transmitted_ = 0;  // of messages_, from the front
  std::vector<std::shared_ptr<Shipment>> finished_;

  Timer timer_;
  Instant opened_at_;
  Instant heard_at_;
  Instant progress_at_;
  Instant suspect_until_;
  int suspicion_ = 0;
  Millis backoff_{};
  std::string failure_;
  int64_t last_ack_ = 0;
  uint64_t bytes_sent_ = 0;
};

}  // namespace rollway::net
