#include "shared/base/path_limits.h"

#include <fmt/core.h>

#include <algorithm>

namespace rollway {

std::string describe_path_limit(std::string_view path, FileAccess access) {
  const std::string_view fixed = path.substr(0, path.find_first_of("*?[%"));
  const std::string_view folder = fixed.substr(0, std::max<size_t>(fixed.rfind('/'), 1));
  if (access == FileAccess::kWrite)
    return fmt::format(
        "is outside this node's --allow-path, so it cannot be written; start rollwayd with --allow-path {}",
        folder);
  return fmt::format(
      "is outside this node's --allow-path and --allow-read; start rollwayd with --allow-read {}", folder);
}

}  // namespace rollway
