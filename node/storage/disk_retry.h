#pragma once

#include <cstdint>
#include <string>

#include "node/runtime/node.h"

namespace rollway::storage {

// A failure of the disk that is waited out: logged once, shown in status, and retried within a second.
class DiskRetry {
 public:
  // `subject` starts each log line.
  DiskRetry(Loop& loop, std::string subject) : subject_(std::move(subject)), timer_(loop) {}

  void fail(const Error& error, Callback retry);
  void clear();
  // Ends the wait, without the call to `retry`.
  void stop_waiting() { timer_.cancel(); }

  bool is_active() const { return !trouble_.empty(); }
  // Whether it is too early to try again.
  bool is_waiting() const { return timer_.is_pending(); }
  const std::string& trouble() const { return trouble_; }
  void report(auto& status) const {
    if (!is_active()) return;
    status.trouble = trouble_;
    status.trouble_since = since_;
  }

 private:
  std::string subject_;
  std::string trouble_;
  int64_t since_ = 0;
  Millis delay_{};
  Timer timer_;
};

}  // namespace rollway::storage
