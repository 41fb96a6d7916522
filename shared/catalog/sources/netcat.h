#pragma once

#include "shared/catalog/common/network.h"

namespace rollway::catalog::sources {

struct NetcatOptions : topology::Options {
  static constexpr std::string_view kType = "netcat";
  static constexpr const char* kHelp =
      "Takes each line on a TCP connection as an event. See [Protocols](protocols.md).";

  ListenerOptions listener{*this, "1h"};
  bool acknowledge =
      option("acknowledge", Type::flag(), true, "Whether it answers each line with `OK` once it is safe.");
  int64_t max_size = option("max_size", Type::size(kKiB, kGiB), "512KiB",
                            "A longer line is refused, and counted as dropped.");

  void check(const topology::Findings& findings) const { listener.check(findings); }
};

}  // namespace rollway::catalog::sources
