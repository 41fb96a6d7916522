#include "shared/catalog/sources/lumberjack.h"

namespace rollway::catalog::sources {

topology::Declaration lumberjack() {
  return topology::declare<LumberjackOptions>(
      topology::ComponentKind::kSource,
      "Takes events from Filebeat and the other Beats. See [Protocols](protocols.md).");
}

void LumberjackOptions::check(const topology::Findings& findings) const { listener.check(findings); }

}  // namespace rollway::catalog::sources
