#include "shared/catalog/sources/http.h"

#include "shared/base/text.h"

namespace rollway::catalog::sources {

topology::Declaration http() {
  return topology::declare<HttpOptions>(
      topology::ComponentKind::kSource,
      "Takes events by POST, and answers 200 once they are safe. See [Protocols](protocols.md).");
}

void HttpOptions::check(const topology::Findings& findings) const {
  if (token && trim(*token).empty())
    findings.error("token", "it is empty; give a token, or leave the option out");
  listener.check(findings);
}

}  // namespace rollway::catalog::sources
