#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "shared/base/units.h"

namespace rollway::topology {

constexpr size_t kMaxSecretSize = 64 * kKiB;

// The value of ${file:PATH}, from the text of that file. Throws Error if there is none.
std::string secret_in(std::string_view text, std::string_view path);

}  // namespace rollway::topology
