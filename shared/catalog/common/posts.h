#pragma once

#include "shared/base/text.h"
#include "shared/base/units.h"
#include "shared/topology/options.h"

namespace rollway::catalog {

// What every source takes whose clients post events over HTTP.
struct PostOptions : topology::Options {
  const char* default_timeout = "10s";

  std::optional<std::string> token =
      option("token", Type::text(), "A bearer token that requests must carry. Write `${file:PATH}`.");
  Millis timeout = option("timeout", Type::duration(100ms), default_timeout,
                          "A request that waits this long for the channels gets 503.");
  int64_t max_size = option("max_size", Type::size(kKiB, kGiB), "8MiB", "The largest body, decompressed.");

  void check(const topology::Findings& findings) const {
    if (token && trim(*token).empty())
      findings.error("token", "it is empty; give a token, or leave the option out");
  }
};

}  // namespace rollway::catalog
