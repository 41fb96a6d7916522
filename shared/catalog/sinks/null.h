#pragma once

#include "shared/topology/options.h"

namespace rollway::catalog::sinks {

struct NullOptions : topology::Options {
  static constexpr std::string_view kType = "null";
  static constexpr const char* kHelp = "Acknowledges events and keeps nothing.";
};

}  // namespace rollway::catalog::sinks
