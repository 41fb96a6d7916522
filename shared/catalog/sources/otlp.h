#pragma once

#include "shared/catalog/common/network.h"
#include "shared/catalog/common/posts.h"

namespace rollway::catalog::sources {

struct OtlpOptions : topology::Options {
  static constexpr std::string_view kType = "otlp";
  static constexpr const char* kHelp =
      "Takes OpenTelemetry's logs over OTLP/HTTP, and answers 200 once they are safe. See "
      "[OpenTelemetry](otlp.md).";

  ListenerOptions listener{*this, "60s"};
  // An SDK gives up on a request and its retries after 10 s, so it must get its 503 well before that.
  PostOptions posts{*this, "5s"};

  void check(const topology::Findings& findings) const {
    posts.check(findings);
    listener.check(findings);
  }
};

}  // namespace rollway::catalog::sources
