#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <optional>

#include "node/net/transport/stream.h"
#include "node/runtime/node.h"
#include "shared/net/socket.h"

namespace rollway::net {

struct Peer {
  Address address;
  std::string key;  // see Discovery::Host
  bool operator==(const Peer&) const = default;
};

// One attempt to reach an address: resolves its name, tries each endpoint, and runs the TLS handshake.
// Destroying it cancels the attempt, and `done` may destroy it.
class Connector {
 public:
  // Either a stream or a failure.
  using Done = std::function<void(std::unique_ptr<Stream> stream, const std::optional<Error>& failure)>;

  // Without `tls`, a peer that has a key is reached with the fleet's own TLS.
  Connector(Node& node, Peer peer, std::shared_ptr<const TlsContext> tls, Done done);

  // Whether a TCP connection was made, and its stream not passed on: TLS is under way, or has failed.
  bool holds_connection() const { return stream_ != nullptr; }

 private:
  void try_next(std::optional<Error> failure);
  void on_writable();
  void finish(const std::optional<Error>& failure);

  Node& node_;
  Peer peer_;
  std::shared_ptr<const TlsContext> tls_;
  Done done_;
  std::deque<Endpoint> untried_;
  Fd socket_;
  std::optional<Watch> watch_;
  Timer timer_;
  std::unique_ptr<Stream> stream_;
  Lifetime lifetime_;
};

}  // namespace rollway::net
