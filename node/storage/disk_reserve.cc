#include "node/storage/disk_reserve.h"

#include <fcntl.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "shared/log/log.h"

namespace rollway::storage {
namespace {

// For the dead letters that wait at a stop, which any topology may have.
constexpr uint64_t kBaseSize = 1 * kMiB;
// What a write may need beyond its bytes: whole blocks, and the file system's own records.
constexpr uint64_t kWriteOverhead = 16 * kKiB;
// Shrinking waits this long, because at a start the topologies state their needs one by one.
constexpr Millis kResizeDelay = 10s;

uint64_t free_space(const Fd& file, const std::string& path) {
  struct statvfs info{};
  if (::fstatvfs(file.get(), &info) != 0) throw system_error("cannot examine", path);
  return info.f_bavail * info.f_frsize;
}

}  // namespace

void DiskReserve::set_required_size(const std::string& topology, uint64_t bytes) {
  const auto [need, is_new] = required_.try_emplace(topology, bytes);
  if (std::exchange(need->second, bytes) != bytes || is_new) resize(false);
}

uint64_t DiskReserve::required_size() const {
  uint64_t bytes = kBaseSize;
  for (const auto& [topology, need] : required_) bytes += need;
  return bytes;
}

void DiskReserve::resize(bool may_shrink) {
  if (is_unlocked_) return;
  uint64_t size = 0;
  try {
    const DiskFile file{open_file(path_, O_RDWR | O_CREAT), path_};
    size = file_size(path_);
    // At most half of the space that would be free without the reserve, unless it is larger already.
    const uint64_t limit = std::max(size, (size + free_space(file.fd, path_)) / 2);
    const uint64_t target = std::min(required_size(), limit);
    if (target > size) {
      const int failure = ::posix_fallocate(file.fd.get(), size, target - size);
      if (failure != 0) throw system_error("cannot allocate", path_, failure);
      size = target;
    } else if (target < size && may_shrink) {
      Disk().truncate(file, target);
      size = target;
    }
    if (size < required_size()) {
      throw Error("the disk has room for {} of the {} that {} should hold", format_size(size),
                  format_size(required_size()), path_);
    }
    trouble_.reset();
  } catch (const Error& error) {
    const std::string trouble =
        fmt::format("{}; a stop on a full disk may not save everything", error.what());
    if (!std::exchange(trouble_, trouble)) log::warning("{}", trouble);
  }
  if (size != required_size()) timer_.start(kResizeDelay, [this] { resize(true); });
}

void DiskReserve::unlock() {
  timer_.cancel();
  is_unlocked_ = true;
}

bool DiskReserve::spend(uint64_t bytes) {
  if (!is_unlocked_) return false;
  const std::lock_guard lock(spending_);
  const uint64_t size = file_size(path_);
  return size > 0 && ::truncate(path_.c_str(), size - std::min(size, bytes)) == 0;
}

template <typename Action>
auto ReserveDisk::with_space(uint64_t bytes, Action action) {
  while (true) {
    try {
      return action();
    } catch (const Error& error) {
      const bool is_full = error.code() == ENOSPC || error.code() == EDQUOT;
      if (!is_full || !may_spend || !reserve_.spend(bytes + kWriteOverhead)) throw;
    }
  }
}

DiskFile ReserveDisk::create(const std::string& path) {
  return with_space(0, [&] { return disk_->create(path); });
}

void ReserveDisk::write(const DiskFile& file, uint64_t offset, std::string_view bytes) {
  with_space(bytes.size(), [&] { disk_->write(file, offset, bytes); });
}

void ReserveDisk::make_folders(const std::string& path, unsigned mode) {
  with_space(0, [&] { disk_->make_folders(path, mode); });
}

}  // namespace rollway::storage
