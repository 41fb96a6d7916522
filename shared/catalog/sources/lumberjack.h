#pragma once

#include "shared/catalog/common/network.h"

namespace rollway::catalog::sources {

struct LumberjackOptions : topology::Options {
  static constexpr std::string_view kType = "lumberjack";
  static constexpr const char* kHelp =
      "Takes events from Filebeat and the other Beats. See [Protocols](protocols.md).";

  ListenerOptions listener{*this, "5m"};
  int64_t max_size = option("max_size", Type::size(kKiB, kGiB), "16MiB", "The largest event, decompressed.");

  void check(const topology::Findings& findings) const { listener.check(findings); }
};

}  // namespace rollway::catalog::sources
