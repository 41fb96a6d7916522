#pragma once

#include "shared/topology/options.h"

namespace rollway::catalog::sinks {

struct NullOptions : topology::Options {
  static constexpr std::string_view kType = "null";
};

}  // namespace rollway::catalog::sinks
