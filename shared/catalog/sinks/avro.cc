#include "shared/catalog/sinks/avro.h"

namespace rollway::catalog::sinks {

topology::Declaration avro() {
  return topology::declare<AvroOptions>(
      topology::ComponentKind::kSink,
      "Sends events to Flume's `avro` source, with the fields as headers. See [Protocols](protocols.md).");
}

void AvroOptions::check(const topology::Findings& findings) const {
  if (client.tls && compression == Compression::kDeflate) {
    findings.warning("compression",
                     "Flume 1.11 cannot read deflate inside TLS; if that is the peer, remove this");
  }
  client.check(hosts, findings);
}

}  // namespace rollway::catalog::sinks
