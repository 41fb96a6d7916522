#pragma once

#include <memory>
#include <optional>
#include <string>

#include "node/net/client/client_settings.h"
#include "node/net/transport/connector.h"

namespace rollway::net {

// Finds out whether one host accepts this client, without sending an event. It connects, and runs the
// handshakes of TLS and of the protocol. Then it closes in order, so that the host sees no failure.
//
// A protocol without a handshake sends its empty message, which a server need not answer. A server that
// refuses the client closes the connection, or sends a TLS alert. If neither happens soon, the probe ends its
// output, and a server that has been reading then closes too.
//
// It has no timeout. Destroying it cancels it.
class HostProbe {
 public:
  enum class State {
    kWaiting,    // for the connection, or for an answer that is due
    kConnected,  // no answer is due, and the host has shown no sign of reading
    kAccepted,   // the host read the empty message without an answer, and without objection
    kAnswered,
    kFailed,
  };

  // `settings` must outlive it. `on_done` runs once, from a later turn of the loop, and must not destroy it.
  HostProbe(Node& node, const Peer& peer, const ClientSettings& settings, Callback on_done);

  const Address& address() const { return address_; }
  bool uses_tls() const { return stream_ && stream_->peer_certificate(); }
  State state() const { return state_; }
  bool is_done() const { return state_ >= State::kAccepted; }
  // Whether a TCP connection was made.
  bool has_connected() const { return stream_ || connector_.holds_connection(); }
  // Set in the state kFailed.
  const std::optional<Error>& failure() const { return failure_; }

 private:
  void on_connected(std::unique_ptr<Stream> stream);
  void end_output();
  void receive();
  void finish(State state, const std::optional<Error>& failure = std::nullopt);

  const Address address_;
  const std::unique_ptr<ClientProtocol> protocol_;
  const Callback on_done_;
  const Instant started_at_ = now();
  State state_ = State::kWaiting;
  std::optional<Error> failure_;
  std::unique_ptr<Stream> stream_;
  std::string input_;
  bool has_ended_output_ = false;
  Timer timer_;
  Connector connector_;
};

}  // namespace rollway::net
