#include "node/storage/disk_retry.h"

#include <algorithm>

#include "shared/log/log.h"

namespace rollway::storage {

void DiskRetry::fail(const Error& error, Callback retry) {
  if (!is_active()) {
    log::error("{}: {}; it keeps its events and tries again", subject_, error.what());
    since_ = epoch_millis();
  }
  trouble_ = error.what();
  delay_ = std::clamp<Millis>(2 * delay_, 20ms, 1s);
  timer_.start(delay_, std::move(retry));
}

void DiskRetry::clear() {
  if (!is_active()) return;
  log::info("{}: no longer held up by the disk", subject_);
  trouble_.clear();
  delay_ = 0ms;
}

}  // namespace rollway::storage
