#include "shared/fleet/tap_token.h"

#include <algorithm>

#include "shared/base/error.h"
#include "shared/fleet/access.h"

namespace rollway::fleet {

std::string load_tap_token(const std::string& file) {
  constexpr size_t kMinSize = 16;
  const std::optional<std::string> token = read_secret(file, kTapTokenVariable);
  if (!token) return "";
  const auto is_visible = [](char letter) { return letter > ' ' && letter <= '~'; };
  if (token->size() < kMinSize || !std::ranges::all_of(*token, is_visible)) {
    throw Error(
        "{} holds no tap token; write one word of at least {} ASCII characters, as from: openssl rand -hex "
        "16",
        file.empty() ? kTapTokenVariable : file, kMinSize);
  }
  return *token;
}

}  // namespace rollway::fleet
