#include "shared/catalog/sources/netcat.h"

namespace rollway::catalog::sources {

topology::Declaration netcat() {
  return topology::declare<NetcatOptions>(
      topology::ComponentKind::kSource,
      "Takes each line on a TCP connection as an event. See [Protocols](protocols.md).");
}

void NetcatOptions::check(const topology::Findings& findings) const { listener.check(findings); }

}  // namespace rollway::catalog::sources
