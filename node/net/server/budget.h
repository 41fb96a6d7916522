#pragma once

#include <cstddef>

#include "shared/base/units.h"

namespace rollway::net {

// The memory that a listener's connections may hold, together, for messages that are not yet whole.
//
// Only bytes that have arrived count, so announcing a large message reserves nothing. If all waited once
// the budget was spent, none would ever finish; so one at a time may overdraw, until it has given back
// more than it drew. The total stays within the limit, one message, and kAllowance for each connection.
class Budget {
 public:
  // What any connection may hold without asking, so that small messages always pass.
  static constexpr size_t kAllowance = 4 * kKiB;

  struct Account {
    size_t held = 0;
  };

  void set_limit(size_t limit) { limit_ = limit; }
  size_t used() const { return used_; }
  // Whether the next to ask will be let in.
  bool is_open() const { return used_ < limit_ || overdrawn_ == nullptr; }

  bool may_draw(const Account& account, size_t size) {
    if (account.held + size <= kAllowance || used_ < limit_) return true;
    if (overdrawn_ == nullptr) {
      overdrawn_ = &account;
      held_before_ = account.held;
    }
    return overdrawn_ == &account;
  }

  // An account must hold 0 before it is destroyed.
  void hold(Account& account, size_t held) {
    used_ = used_ - account.held + held;
    account.held = held;
    const bool has_repaid = overdrawn_ == &account && (held <= kAllowance || held < held_before_);
    if (has_repaid || used_ < limit_) overdrawn_ = nullptr;
  }

 private:
  size_t limit_ = 0;
  size_t used_ = 0;
  const Account* overdrawn_ = nullptr;
  size_t held_before_ = 0;
};

}  // namespace rollway::net
