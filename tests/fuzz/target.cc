#include "tests/fuzz/target.h"

#include "shared/base/error.h"

namespace rollway {

bool try_fuzz(std::string_view input) {
  try {
    fuzz(input);
    return true;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace rollway
