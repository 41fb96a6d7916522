#include "shared/base/error.h"

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <system_error>

namespace rollway {

Error system_error(std::string_view action, std::string_view subject) {
  return system_error(action, subject, errno);
}

Error system_error(std::string_view action, std::string_view subject, int code) {
  Error error("{} {}: {}", action, subject, std::generic_category().message(code));
  error.code_ = code;
  return error;
}

void broken_invariant(const char* condition, const char* file, int line) {
  fmt::print(stderr, "{}:{}: broken invariant: {}\n", file, line, condition);
  std::abort();
}

}  // namespace rollway
