#include "node/storage/disk_retry.h"

#include "shared/log/log.h"

namespace rollway::storage {

void DiskRetry::fail(const Error& error, Callback retry) {
  if (!std::exchange(failure_, error)) {
    log::error("{}: {}; keeping the events and retrying", subject_, error.what());
    since_ = epoch_millis();
  }
  timer_.start(backoff_.next(), std::move(retry));
}

void DiskRetry::clear() {
  if (!failure_) return;
  log::info("{}: no longer blocked by a disk error", subject_);
  failure_.reset();
  backoff_.reset();
}

}  // namespace rollway::storage
