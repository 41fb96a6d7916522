#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>

namespace rollway {

// A compiled PCRE2 pattern, run by the JIT within limits on backtracking, stack and time. Subjects may
// be any bytes. It never changes, and any number of threads may search with it at once.
class Regex {
 public:
  // A pattern that hits a limit has neither matched nor failed to.
  enum class Result { kMatch, kNoMatch, kLimit };

  // Throws Error, naming the offset in the pattern.
  explicit Regex(std::string_view pattern);

  const std::string& pattern() const;
  size_t group_count() const;

  // Looks for the pattern anywhere in `subject`. Allocates nothing.
  Result search(std::string_view subject) const;

 private:
  struct Compiled;
  std::shared_ptr<const Compiled> compiled_;
};

}  // namespace rollway
