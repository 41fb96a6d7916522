#pragma once

#include "shared/catalog/common/network.h"

namespace rollway::catalog::sources {

struct LumberjackOptions : topology::Options {
  static constexpr std::string_view kType = "lumberjack";

  ListenerOptions listener{*this, "5m"};
  int64_t max_size = option("max_size", Type::size(kKiB, kGiB), "16MiB", "The largest event, decompressed.");

  void check(const topology::Findings& findings) const;
};

}  // namespace rollway::catalog::sources
