#include "shared/catalog/sources/syslog.h"

#include "shared/text/zone.h"

namespace rollway::catalog::sources {

topology::Declaration syslog() {
  return topology::declare<SyslogOptions>(
      topology::ComponentKind::kSource,
      "Takes RFC 3164 and RFC 5424 messages, and those of network devices. See [Protocols](protocols.md).");
}

void SyslogOptions::check(const topology::Findings& findings) const {
  if (listener.tls && transport != Transport::kTcp)
    findings.error("tls", R"(UDP would bypass TLS; set "transport": "tcp")");
  findings.check("zone", [&] { text::Zone{zone}; });
  listener.check(findings);
}

}  // namespace rollway::catalog::sources
