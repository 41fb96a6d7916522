#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

namespace rollway {

// The one error style. Bad input and failures of the environment throw Error, whose message names what
// failed, on what, why, and what to do. Across threads it travels as std::optional<Error>.
// A broken invariant is not an Error: it aborts, through ROLLWAY_CHECK.
class Error : public std::runtime_error {
 public:
  explicit Error(const std::string& message) : std::runtime_error(message) {}

  template <typename First, typename... Rest>
  Error(fmt::format_string<First, Rest...> format, First&& first, Rest&&... rest)
      : Error(fmt::format(format, std::forward<First>(first), std::forward<Rest>(rest)...)) {}

  // The errno behind the error, or 0.
  int code() const { return code_; }

 private:
  friend Error system_error(std::string_view action, std::string_view subject, int code);
  int code_ = 0;
};

// "cannot open /a/b: Permission denied". The first form reads errno.
Error system_error(std::string_view action, std::string_view subject);
Error system_error(std::string_view action, std::string_view subject, int code);

[[noreturn]] void broken_invariant(const char* condition, const char* file, int line);

}  // namespace rollway

#define ROLLWAY_CHECK(condition) \
  ((condition) ? void() : ::rollway::broken_invariant(#condition, __FILE__, __LINE__))
