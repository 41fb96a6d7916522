#include "shared/topology/secret.h"

#include "shared/base/bom.h"
#include "shared/base/error.h"
#include "shared/base/text.h"

namespace rollway::topology {

// Editors add a line end, and some a BOM. Neither is part of the secret.
std::string secret_in(std::string_view text, std::string_view path) {
  text = without_bom(text);
  text = text.substr(0, text.find_last_not_of("\r\n") + 1);
  if (text.empty()) throw Error("{} is empty; write the value into it", printable(path));
  return std::string(text);
}

}  // namespace rollway::topology
