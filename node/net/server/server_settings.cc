#include "node/net/server/server_settings.h"

namespace rollway::net {

ServerSettings::ServerSettings(const SourceSetup& setup, ServerProtocolFactory make_protocol)
    : label(fmt::format("{}: sources.{}", setup.topology, setup.name)),
      port(setup.port),
      options(setup.normalised),
      tls(TlsContext::load(options["tls"], TlsContext::Role::kListener, setup.node.permissions)),
      max_connections(options["max_connections"].integer()),
      buffer(options["buffer"].integer()),
      idle_timeout(options["idle_timeout"].millis()),
      make_protocol(std::move(make_protocol)) {
  if (options.has("peer_field")) peer_field.emplace(options["peer_field"].text());
}

Value ServerSettings::with_peer(Value fields, std::string_view host, Arena& arena) const {
  return peer_field ? peer_field->set_copy(fields, Value::of_text(arena.copy(host)), arena) : fields;
}

}  // namespace rollway::net
