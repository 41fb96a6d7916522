#include "shared/catalog/sources/avro.h"

namespace rollway::catalog::sources {

topology::Declaration avro() {
  return topology::declare<AvroOptions>(
      topology::ComponentKind::kSource,
      "Takes events from Flume's `avro` sinks and clients, deflated or not. See [Protocols](protocols.md).");
}

void AvroOptions::check(const topology::Findings& findings) const { listener.check(findings); }

}  // namespace rollway::catalog::sources
