#pragma once

#include "shared/catalog/common/network.h"

namespace rollway::catalog::sources {

struct AvroOptions : topology::Options {
  static constexpr std::string_view kType = "avro";

  ListenerOptions listener{*this, "1h"};
  int64_t max_size = option("max_size", Type::size(kKiB, kGiB), "16MiB", "The largest call, decompressed.");

  void check(const topology::Findings& findings) const;
};

}  // namespace rollway::catalog::sources
