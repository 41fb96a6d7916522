#include "shared/json/record.h"

namespace rollway {

std::string_view take_key(std::string_view& keys) {
  constexpr std::string_view kPunctuation = "(), ";
  keys.remove_prefix(keys.find_first_not_of(kPunctuation));
  const std::string_view key = keys.substr(0, keys.find_first_of(kPunctuation));
  keys.remove_prefix(key.size());
  return key;
}

}  // namespace rollway
