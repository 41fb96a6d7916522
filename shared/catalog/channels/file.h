#pragma once

#include "shared/base/units.h"
#include "shared/topology/options.h"
#include "shared/wire/batch_encoding.h"

namespace rollway::catalog::channels {

struct FileOptions : topology::Options {
  static constexpr std::string_view kType = "file";

  int64_t capacity =
      option("capacity", Type::size(kKiB), "1GiB", "The disk space at which it slows its sources.");
  wire::Compression compression =
      option("compression", Type::choice<wire::Compression>({"none", "lz4"}), "none",
             "`lz4` fits several times as many events into the capacity, for more CPU.");
};

}  // namespace rollway::catalog::channels
