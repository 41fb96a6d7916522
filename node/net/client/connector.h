#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "node/net/transport/socket.h"
#include "node/net/transport/stream.h"
#include "node/runtime/node.h"

namespace rollway::net {

// One attempt to reach an address: looks its name up, tries each of its endpoints, and shakes hands.
// Destroying it gives up, and `done` may do so.
class Connector {
 public:
  // Either a stream or a failure.
  using Done = std::function<void(std::unique_ptr<Stream> stream, const std::string& failure)>;

  Connector(Node& node, Address address, std::shared_ptr<const TlsContext> tls, Done done);

 private:
  void try_next(std::string failure);
  void on_writable();
  void finish(std::string failure);

  Loop& loop_;
  Address address_;
  std::shared_ptr<const TlsContext> tls_;
  Done done_;
  std::deque<Endpoint> untried_;
  Fd socket_;
  std::optional<Watch> watch_;
  Timer patience_;
  std::unique_ptr<Stream> stream_;
  Lifetime lifetime_;
};

}  // namespace rollway::net
