#pragma once

#include "shared/catalog/common/network.h"

namespace rollway::catalog::sources {

struct AvroOptions : topology::Options {
  static constexpr std::string_view kType = "avro";
  static constexpr const char* kHelp =
      "Takes events from Flume's `avro` sinks and clients, deflated or not. See [Protocols](protocols.md).";

  ListenerOptions listener{*this, "1h"};
  int64_t max_size = option("max_size", Type::size(kKiB, kGiB), "16MiB", "The largest call, decompressed.");

  void check(const topology::Findings& findings) const { listener.check(findings); }
};

}  // namespace rollway::catalog::sources
