#pragma once

#include <cstddef>

#include "shared/base/units.h"

namespace rollway::net {

// The memory that a listener's connections may hold, together, for messages that are not yet whole.
//
// Only bytes that have arrived count, so announcing a large message reserves nothing. If all waited once
// the budget was spent, none would ever finish; so one at a time may overdraw, until it has given back
// more than it drew. The total stays within the limit, one message, and kAllowance for each connection.
class MemoryBudget {
 public:
  // What any connection may hold without asking, so that small messages always pass.
  static constexpr size_t kAllowance = 4 * kKiB;

  struct Usage {
    size_t bytes = 0;
  };

  void set_limit(size_t limit) { limit_ = limit; }
  size_t used() const { return used_; }
  // Whether the next to ask will be let in.
  bool has_room() const { return used_ < limit_ || over_limit_ == nullptr; }

  bool may_grow(const Usage& usage, size_t size) {
    if (usage.bytes + size <= kAllowance || used_ < limit_) return true;
    if (over_limit_ == nullptr) {
      over_limit_ = &usage;
      bytes_before_ = usage.bytes;
    }
    return over_limit_ == &usage;
  }

  // An account must hold 0 before it is destroyed.
  void set_usage(Usage& usage, size_t bytes) {
    used_ = used_ - usage.bytes + bytes;
    usage.bytes = bytes;
    const bool has_shrunk = over_limit_ == &usage && (bytes <= kAllowance || bytes < bytes_before_);
    if (has_shrunk || used_ < limit_) over_limit_ = nullptr;
  }

 private:
  size_t limit_ = 0;
  size_t used_ = 0;
  const Usage* over_limit_ = nullptr;
  size_t bytes_before_ = 0;
};

}  // namespace rollway::net
