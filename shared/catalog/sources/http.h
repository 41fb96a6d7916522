#pragma once

#include "shared/base/text.h"
#include "shared/catalog/common/network.h"

namespace rollway::catalog::sources {

struct HttpOptions : topology::Options {
  static constexpr std::string_view kType = "http";
  static constexpr const char* kHelp =
      "Takes events by POST, and answers 200 once they are safe. See [Protocols](protocols.md).";

  enum class Format { kAuto, kFlume, kJson, kLines };

  ListenerOptions listener{*this, "60s"};
  Format format = option("format", Type::choice<Format>({"auto", "flume", "json", "lines"}), "auto",
                         "How a request's body is read.");
  std::optional<std::string> token =
      option("token", Type::text(), "A bearer token that requests must carry. Write `${file:PATH}`.");
  Millis timeout = option("timeout", Type::duration(100ms), "10s",
                          "A request that waits this long for the channels gets 503.");
  int64_t max_size = option("max_size", Type::size(kKiB, kGiB), "8MiB", "The largest body, decompressed.");

  void check(const topology::Findings& findings) const {
    if (token && trim(*token).empty())
      findings.error("token", "it is empty; give a token, or leave the option out");
    listener.check(findings);
  }
};

}  // namespace rollway::catalog::sources
