#pragma once

#include "shared/catalog/common/codec.h"

namespace rollway::catalog::sinks {

struct ConsoleOptions : topology::Options {
  static constexpr std::string_view kType = "console";
  static constexpr const char* kHelp = "Prints one event a line to standard output.";

  CodecOption codec{*this};
};

}  // namespace rollway::catalog::sinks
