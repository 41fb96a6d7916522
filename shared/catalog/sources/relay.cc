#include "shared/catalog/sources/relay.h"

namespace rollway::catalog::sources {

topology::Declaration relay() {
  return topology::declare<RelayOptions>(
      topology::ComponentKind::kSource,
      "Takes events from other nodes' `relay` sinks. See [Relay](relay.md).");
}

void RelayOptions::check(const topology::Findings& findings) const { listener.check(findings); }

}  // namespace rollway::catalog::sources
