#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "node/net/server/server_protocol.h"
#include "node/net/transport/tls_context.h"
#include "node/runtime/source.h"
#include "shared/event/field_path.h"

namespace rollway::net {

// What one version of a source lends to the listener that outlives it.
struct ServerSettings {
  // Throws Error, starting with the option at fault.
  ServerSettings(const SourceSetup& setup, ServerProtocolFactory make_protocol);

  // `fields` with the client's address, if the source asks for that.
  Value with_peer(Value fields, std::string_view host, Arena& arena) const;

  std::string label;  // for the log
  SourcePort& port;
  Json options;
  std::shared_ptr<const TlsContext> tls;
  size_t max_connections;
  size_t buffer;
  Millis idle_timeout;
  std::optional<FieldPath> peer_field;

  ServerProtocolFactory make_protocol;
  // For UDP: the event that a datagram holds, if any. The bytes are already in the arena.
  std::function<std::optional<Event>(std::string_view datagram, Arena& arena)> read_datagram;
};

// A service that has stopped, and still takes what its clients have sent. Each connection that does so holds
// a reference, and `done` runs when the last has gone.
struct PendingDrain {
  PendingDrain(const ServerSettings& stopped, Callback when_done)
      : settings(stopped), done(std::move(when_done)) {}
  PendingDrain(const PendingDrain&) = delete;
  PendingDrain& operator=(const PendingDrain&) = delete;
  ~PendingDrain() { done(); }

  const ServerSettings& settings;
  const Callback done;
  bool is_catching_up = false;  // one of the connections is reading without parsing
};

}  // namespace rollway::net
