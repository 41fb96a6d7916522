#include "node/sinks/common/concurrency_limit.h"

#include <algorithm>

#include "shared/base/units.h"

namespace rollway::sinks {

void ConcurrencyLimit::note_success(Instant sent_at, Instant at, size_t bytes, bool is_limiting) {
  // Only a backlog makes full requests, whose times can be compared.
  if (!is_limiting) return;
  // An upload of many megabytes takes longer without the server being any slower.
  const double scale = std::max(1.0, static_cast<double>(bytes) / kMiB);
  const double time = std::chrono::duration<double>(at - sent_at).count() / scale;
  recent_ = recent_ ? 0.7 * *recent_ + 0.3 * time : time;
  if (!best_ || *recent_ < *best_ || at - best_at_ > kMaxBestAge) {
    best_ = recent_;
    best_at_ = at;
  }
  if (sent_at < changed_at_) return;
  if (*recent_ >= 2 * *best_ && value_ > 1) {
    --value_;
    changed_at_ = at;
  } else if (std::max(time, *recent_) < 1.5 * *best_ && at - sent_at >= near_ && at >= grows_from_ &&
             value_ < max_) {
    ++value_;
    changed_at_ = at;
  }
}

void ConcurrencyLimit::note_overload(Instant sent_at, Instant at) {
  grows_from_ = at + kHoldTime;
  if (sent_at < changed_at_) return;
  value_ = std::max<size_t>(1, value_ / 2);
  changed_at_ = at;
}

}  // namespace rollway::sinks
