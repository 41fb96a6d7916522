#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "shared/base/units.h"

namespace rollway {

constexpr size_t kLargestSecret = 64 * kKiB;

// The value of ${file:PATH}, from the text of that file. Throws Error if there is none.
std::string secret_in(std::string_view text, std::string_view path);

}  // namespace rollway
