#include "node/net/server/service.h"

namespace rollway {

Service::Service(const SourceSetup& setup, SessionFactory open_session)
    : label(fmt::format("{}: sources.{}", setup.topology, setup.name)),
      outlet(setup.outlet),
      options(setup.options),
      tls(TlsContext::load(options["tls"], TlsContext::Role::kListener, setup.node.permissions)),
      max_connections(options["max_connections"].integer()),
      buffer(options["buffer"].integer()),
      idle_timeout(options["idle_timeout"].millis()),
      open_session(std::move(open_session)) {
  if (options.has("peer_field")) peer_field.emplace(options["peer_field"].text());
}

Value Service::with_peer(Value fields, std::string_view host, Arena& arena) const {
  return peer_field ? peer_field->set_copy(fields, Value::of_text(arena.copy(host)), arena) : fields;
}

}  // namespace rollway
