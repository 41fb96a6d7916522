#pragma once

#include <string_view>

namespace rollway {

// UTF-8's byte order mark, with which some editors and senders start their text.
constexpr std::string_view kBom = "\xEF\xBB\xBF";

constexpr std::string_view without_bom(std::string_view text) {
  return text.substr(text.starts_with(kBom) ? kBom.size() : 0);
}

}  // namespace rollway
