#include "shared/base/error.h"

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <system_error>

namespace rollway {

std::optional<std::string_view> Error::option() const {
  if (option_size_ == 0) return std::nullopt;
  return std::string_view(what(), option_size_);
}

Error Error::at(std::string_view option) const {
  Error error("{}{}{}", option, option_size_ > 0 ? "." : ": ", what());
  error.kind_ = kind_;
  error.code_ = code_;
  error.option_size_ = option.size() + (option_size_ > 0 ? option_size_ + 1 : 0);
  return error;
}

Error system_error(std::string_view action, std::string_view subject) {
  return system_error(action, subject, errno);
}

Error system_error(std::string_view action, std::string_view subject, int code) {
  Error error("{} {}: {}", action, subject, std::generic_category().message(code));
  error.kind_ = Error::Kind::kSystem;
  error.code_ = code;
  return error;
}

void broken_invariant(const char* condition, const char* file, int line) {
  fmt::print(stderr, "{}:{}: broken invariant: {}\n", file, line, condition);
  std::abort();
}

}  // namespace rollway
