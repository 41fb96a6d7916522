#include "shared/catalog/sinks/relay.h"

namespace rollway::catalog::sinks {

topology::Declaration relay() {
  return topology::declare<RelayOptions>(
      topology::ComponentKind::kSink,
      "Sends bodies and fields to other nodes' `relay` sources. See [Relay](relay.md).");
}

void RelayOptions::check(const topology::Findings& findings) const {
  const bool has_hosts = hosts && !hosts->empty();
  if (has_hosts && discover) findings.error("discover", R"(give "hosts" or "discover", not both)");
  if (!has_hosts && !discover) findings.error("", R"(it has nowhere to send; give "hosts" or "discover")");
  client.check(hosts.value_or(std::vector<std::string>()), findings);
}

}  // namespace rollway::catalog::sinks
