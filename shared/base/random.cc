#include "shared/base/random.h"

#include <sys/random.h>

#include "shared/base/error.h"

namespace rollway {
namespace {

uint64_t random_word() {
  uint64_t word = 0;
  if (::getentropy(&word, sizeof word) != 0) throw system_error("cannot read", "random bytes");
  return word;
}

}  // namespace

std::string random_token(size_t bytes) {
  std::string token;
  while (token.size() < 2 * bytes) token += fmt::format("{:016x}", random_word());
  return token.substr(0, 2 * bytes);
}

Millis random_between(Millis shortest, Millis longest) {
  return shortest + Millis(random_word() % ((longest - shortest).count() + 1));
}

}  // namespace rollway
