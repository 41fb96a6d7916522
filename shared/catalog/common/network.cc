#include "shared/catalog/common/network.h"

#include "shared/base/address.h"

namespace rollway::catalog {

void TlsOptions::check_client(const topology::Findings& findings) const {
  if (cert.has_value() != key.has_value())
    findings.error("tls", R"(a client certificate needs both "cert" and "key")");
}

void ListenerOptions::check(const topology::Findings& findings) const {
  if (tls && !(tls->cert && tls->key)) findings.error("tls", R"(a listener needs both "cert" and "key")");
}

void ClientOptions::check(const std::vector<std::string>& hosts, const topology::Findings& findings) const {
  if (tls) tls->check_client(findings);
  for (const std::string& host : hosts) {
    if (Address::parse(host).port == 0)
      findings.error("hosts", host + " has port 0; give the port at which the host listens");
  }
}

}  // namespace rollway::catalog
