#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "node/net/client/client_settings.h"
#include "node/net/transport/connector.h"
#include "node/runtime/delivery_outcome.h"
#include "shared/base/backoff.h"

namespace rollway::net {

// A delivery that is being sent, as one message or several.
struct InFlight {
  SinkPort* port = nullptr;
  DeliveryOutcome outcome;
  size_t unfinished = 0;  // messages
};

// The connection to one host. It reconnects without end, with backoff. A host fails if it closes, breaks the
// protocol or times out. One that sends keep-alives may take any time to acknowledge.
//
// Workers encode its batches, several at once, and it writes them in their order.
class HostConnection {
 public:
  // `settings` must outlive it, and a reload changes them. `window` gives the most messages that may be in
  // flight now. `on_change` must not call into this object.
  HostConnection(Node& node, Peer peer, const ClientSettings& settings, std::function<size_t()> window,
                 Callback on_change);

  const Peer& peer() const { return peer_; }
  const Address& address() const { return peer_.address; }
  bool is_open() const { return state_ == State::kOpen; }
  bool is_ready() const;
  // True if a batch recently failed here and none was acknowledged since. It then gets one at a time.
  bool is_suspect() const { return now() < suspect_until_; }
  size_t load() const { return messages_.size() + encodings_.size(); }
  // For how long it has held batches without acknowledging any.
  Millis stalled_for() const { return load() == 0 ? 0ms : since(progress_at_); }
  // Nullopt if it works, or has not been tried yet.
  const std::optional<Error>& failure() const { return failure_; }
  bool has_in_flight(const SinkPort* port) const;

  void send(SinkPort& port, Delivery delivery);
  // The deliveries that are ready to be settled.
  std::vector<std::shared_ptr<InFlight>> take_finished() { return std::exchange(finished_, {}); }

  // Closes the connection. What is in flight becomes unsent.
  void fail(const Error& error);
  // Accepts no more batches until all are acknowledged, then makes a new connection.
  void reconnect();

  status::Host status() const;

 private:
  enum class State { kBackoff, kConnecting, kHandshaking, kOpen };

  // A delivery that is being encoded, or that waits for an earlier one that is.
  struct Encoding {
    std::shared_ptr<InFlight> in_flight;
    std::vector<MessageEncoder::Message> messages;  // the job's, until it is done
    std::optional<Error> failure;
    bool is_done = false;
  };

  struct Message : MessageEncoder::Message {
    std::shared_ptr<InFlight> in_flight;
    size_t acknowledged = 0;  // events
  };

  void connect();
  void start_handshake(std::unique_ptr<Stream> stream);
  void receive();
  void read_responses();
  void acknowledge(size_t events);
  void finish_oldest();
  void take_encoded();
  void queue_messages(Encoding& encoding);
  void transmit();
  bool awaits_response() const { return state_ != State::kOpen || load() > 0 || is_pinging_; }
  void start_timer();
  void on_timer();

  Node& node_;
  Peer peer_;
  const ClientSettings& settings_;
  std::function<size_t()> window_;
  Callback on_change_;
  const WorkQueue encode_queue_;

  State state_ = State::kBackoff;
  std::unique_ptr<Connector> connector_;
  std::unique_ptr<Stream> stream_;
  std::unique_ptr<ClientProtocol> protocol_;
  std::string input_;
  bool is_reconnecting_ = false;
  bool is_pinging_ = false;

  std::deque<std::shared_ptr<Encoding>> encodings_;
  size_t encoding_bytes_ = 0;  // the footprint of their batches
  std::deque<Message> messages_;
  size_t transmitted_ = 0;  // of messages_, from the front
  std::vector<std::shared_ptr<InFlight>> finished_;

  Timer timer_;
  Instant opened_at_;
  Instant received_at_;
  Instant progress_at_;
  Instant suspect_until_;
  int failures_in_flight_ = 0;  // since the last message was acknowledged
  Backoff suspect_time_{0ms, 0ms};
  Backoff backoff_{100ms, 100ms};
  std::optional<Error> failure_;
  std::optional<int64_t> last_ack_;
  int64_t bytes_sent_ = 0;
  Lifetime lifetime_;
};

}  // namespace rollway::net
