#pragma once

#include <optional>
#include <string_view>

#include "shared/deserializers/format.h"

namespace rollway::deserializers {

// What a container runtime wrapped in one line of its log file.
struct ContainerLine {
  std::string_view text;
  std::string_view time;
  StdStream stream = kStdout;
  bool is_partial = false;
};

// Unwraps a CRI or Docker JSON line. The result views `line` or the arena.
std::optional<ContainerLine> unwrap_container_line(std::string_view line, Arena& arena);

}  // namespace rollway::deserializers
