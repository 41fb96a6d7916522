#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "node/runtime/node.h"
#include "shared/base/backoff.h"

namespace rollway::storage {

// Retries a disk operation with a backoff of up to a second. The failure is logged once and shown in status.
class DiskRetry {
 public:
  // `subject` starts each log line.
  DiskRetry(Loop& loop, std::string subject) : subject_(std::move(subject)), timer_(loop) {}

  void fail(const Error& error, Callback retry);
  // Call it after a success.
  void clear();
  // Ends the backoff without calling `retry`.
  void stop_waiting() { timer_.cancel(); }

  bool is_active() const { return failure_.has_value(); }
  bool is_waiting() const { return timer_.is_pending(); }
  const std::optional<Error>& failure() const { return failure_; }
  void report(auto& status) const {
    if (!failure_) return;
    status.trouble = failure_->what();
    status.trouble_since = since_;
  }

 private:
  std::string subject_;
  std::optional<Error> failure_;
  int64_t since_ = 0;
  Backoff backoff_{20ms, 1s};
  Timer timer_;
};

}  // namespace rollway::storage
