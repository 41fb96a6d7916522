#pragma once

#include <string>
#include <string_view>

#include "shared/base/bom.h"
#include "shared/base/error.h"
#include "shared/base/text.h"
#include "shared/base/units.h"

namespace rollway::topology {

constexpr size_t kMaxSecretSize = 64 * kKiB;

// The value of ${file:PATH}, from the text of that file. Throws Error if there is none.
// Editors add a line end, and some a BOM. Neither is part of the secret.
inline std::string secret_in(std::string_view text, std::string_view path) {
  text = without_bom(text);
  text = text.substr(0, text.find_last_not_of("\r\n") + 1);
  if (text.empty()) throw Error("{} is empty; write the value into it", printable(path));
  return std::string(text);
}

}  // namespace rollway::topology
