#pragma once

#include "shared/base/units.h"
#include "shared/topology/options.h"

namespace rollway::catalog::channels {

struct MemoryOptions : topology::Options {
  static constexpr std::string_view kType = "memory";

  int64_t capacity = option("capacity", Type::size(kKiB), "4MiB",
                            "The memory at which it slows its sources, counting batches in flight to sinks.");
};

}  // namespace rollway::catalog::channels
