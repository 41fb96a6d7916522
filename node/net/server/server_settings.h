#pragma once

#include <any>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "node/net/server/server_protocol.h"
#include "node/net/transport/tls_context.h"
#include "node/runtime/source.h"
#include "shared/event/field_path.h"

namespace rollway::net {

// What one version of a source gives to its listeners, which outlive it.
struct ServerSettings {
  // A copy of `fields` with the client's address in `peer_field`, which must be set.
  Value with_peer(Value fields, std::string_view host, Arena& arena) const {
    return peer_field->set_copy(fields, Value::of_text(arena.copy(host)), arena);
  }

  SourcePort& port;
  std::string_view type;
  std::string label;  // for the log
  std::any options;   // see ConnectionHandle::options()
  catalog::ListenerOptions listener;
  std::shared_ptr<const TlsContext> tls;
  std::optional<FieldPath> peer_field;
  ServerProtocolFactory make_protocol;
  // For UDP: the event in a datagram, if any. It must copy the bytes that it keeps into the arena.
  std::function<std::optional<Event>(std::string_view datagram, Arena& arena)> read_datagram;
};

// The drain of a source that is stopping. Each connection that still reads for it holds a reference, and
// `done` runs when the last is released.
struct PendingDrain {
  PendingDrain(const ServerSettings& stopping, Callback on_done)
      : settings(stopping), done(std::move(on_done)) {}
  PendingDrain(const PendingDrain&) = delete;
  PendingDrain& operator=(const PendingDrain&) = delete;
  ~PendingDrain() { done(); }

  const ServerSettings& settings;
  const Callback done;
  bool is_catching_up = false;  // one of the connections is reading without parsing
};

}  // namespace rollway::net
