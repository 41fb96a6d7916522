#include "shared/catalog/sinks/lumberjack.h"

namespace rollway::catalog::sinks {

topology::Declaration lumberjack() {
  return topology::declare<LumberjackOptions>(
      topology::ComponentKind::kSink,
      "Sends events as JSON documents to Logstash's `beats` input. See [Protocols](protocols.md).");
}

void LumberjackOptions::check(const topology::Findings& findings) const { client.check(hosts, findings); }

}  // namespace rollway::catalog::sinks
