#pragma once

#include <fmt/core.h>

#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

namespace rollway {

// The one error style. Bad input and failures of the environment throw Error, whose message names what
// failed, on what, why, and what to do. Code decides by kind(), code() or option(), never by the message.
// Stored or passed between threads, it is a std::optional<Error>.
// A broken invariant is not an Error: it aborts, through ROLLWAY_CHECK.
class Error : public std::runtime_error {
 public:
  enum class Kind {
    kGeneral,      // such as bad input, or a peer that breaks its protocol
    kSystem,       // a system call failed; code() is its errno
    kForbidden,    // the node's --allow-* flags or a ZooKeeper ACL do not permit it
    kUsage,        // the command line is wrong
    kUnreachable,  // no server answered in time
    kNewerFormat,  // a later release wrote the data, so it must be left as it is
  };

  explicit Error(const std::string& message) : std::runtime_error(message) {}

  template <typename First, typename... Rest>
  Error(fmt::format_string<First, Rest...> format, First&& first, Rest&&... rest)
      : Error(fmt::format(format, std::forward<First>(first), std::forward<Rest>(rest)...)) {}

  Kind kind() const { return kind_; }
  int code() const { return code_; }
  // The path of the topology option at fault, such as "tls.cert". The message starts with it.
  std::optional<std::string_view> option() const;

  // This error, blamed on `option`. An option that it names already lies below that one.
  Error at(std::string_view option) const;

 protected:
  Kind kind_ = Kind::kGeneral;

 private:
  friend Error system_error(std::string_view action, std::string_view subject, int code);
  int code_ = 0;
  size_t option_size_ = 0;
};

// An error of one kind, as a type that can be caught.
template <Error::Kind kKind>
class ErrorOf : public Error {
 public:
  explicit ErrorOf(const std::string& message) : Error(message) { kind_ = kKind; }

  template <typename First, typename... Rest>
  ErrorOf(fmt::format_string<First, Rest...> format, First&& first, Rest&&... rest)
      : ErrorOf(fmt::format(format, std::forward<First>(first), std::forward<Rest>(rest)...)) {}
};

using Forbidden = ErrorOf<Error::Kind::kForbidden>;
using UsageError = ErrorOf<Error::Kind::kUsage>;
using Unreachable = ErrorOf<Error::Kind::kUnreachable>;
using NewerFormat = ErrorOf<Error::Kind::kNewerFormat>;

// Returns what `action` returns. An Error that it throws is blamed on `option`.
template <typename Action>
auto in_option(std::string_view option, Action&& action) {
  try {
    return action();
  } catch (const Error& error) {
    throw error.at(option);
  }
}

// "cannot open /a/b: Permission denied". The first form reads errno.
Error system_error(std::string_view action, std::string_view subject);
Error system_error(std::string_view action, std::string_view subject, int code);

[[noreturn]] void broken_invariant(const char* condition, const char* file, int line);

}  // namespace rollway

#define ROLLWAY_CHECK(condition) \
  ((condition) ? void() : ::rollway::broken_invariant(#condition, __FILE__, __LINE__))
