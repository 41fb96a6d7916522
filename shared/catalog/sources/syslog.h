#pragma once

#include "shared/catalog/common/network.h"
#include "shared/text/zone.h"

namespace rollway::catalog::sources {

struct SyslogOptions : topology::Options {
  static constexpr std::string_view kType = "syslog";
  static constexpr const char* kHelp =
      "Takes RFC 3164 and RFC 5424 messages, and those of network devices. See [Protocols](protocols.md).";

  enum class Transport { kBoth, kTcp, kUdp };

  ListenerOptions listener{*this, "1h"};
  Transport transport =
      option("transport", Type::choice<Transport>({"both", "tcp", "udp"}), "both", "What it listens to.");
  bool keep_header = option("keep_header", Type::flag(), false,
                            "Whether the body is the whole message, and not only its text.");
  std::string zone =
      option("zone", Type::text(), "local",
             "The zone of times that name none: `Europe/Paris`, `+08:00`, `UTC` or the node's own.");
  int64_t max_size = option("max_size", Type::size(kKiB, kGiB), "64KiB",
                            "A longer message is truncated, and its rest counted as dropped.");

  void check(const topology::Findings& findings) const {
    if (listener.tls && transport != Transport::kTcp)
      findings.error("tls", R"(UDP would bypass TLS; set "transport": "tcp")");
    findings.check("zone", [&] { text::Zone{zone}; });
    listener.check(findings);
  }
};

}  // namespace rollway::catalog::sources
