#include "shared/base/file_stat.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include <cerrno>
#include <chrono>

#include "shared/base/error.h"

namespace rollway {
namespace {

bool examine(int folder, const char* path, int flags, struct statx& facts) {
  return ::statx(folder, path, flags, STATX_BASIC_STATS | STATX_BTIME, &facts) == 0;
}

int64_t nanos(const statx_timestamp& time) { return time.tv_sec * 1'000'000'000 + time.tv_nsec; }

FileStat stamp_from(const struct statx& facts) {
  return {.device = makedev(facts.stx_dev_major, facts.stx_dev_minor),
          .inode = facts.stx_ino,
          .size = facts.stx_size,
          .modified = nanos(facts.stx_mtime),
          .created = (facts.stx_mask & STATX_BTIME) != 0 ? nanos(facts.stx_btime) : 0,
          .is_deleted = facts.stx_nlink == 0,
          .is_as_written = nanos(facts.stx_ctime) == nanos(facts.stx_mtime)};
}

FileStat regular_stamp(const struct statx& facts, const std::string& path) {
  if (!S_ISREG(facts.stx_mode)) {
    const char* kind = S_ISFIFO(facts.stx_mode)   ? "a FIFO"
                       : S_ISSOCK(facts.stx_mode) ? "a socket"
                                                  : "a device or folder";
    throw Error("{} is {}, and not a regular file; leave it out", path, kind);
  }
  return stamp_from(facts);
}

}  // namespace

int64_t epoch_nanos() {
  return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
}

std::optional<FileStat> stat_file(const std::string& path) {
  struct statx facts{};
  if (!examine(AT_FDCWD, path.c_str(), 0, facts)) {
    if (errno == ENOENT || errno == ENOTDIR) return std::nullopt;
    throw system_error("cannot reach", path);
  }
  if (S_ISDIR(facts.stx_mode)) return std::nullopt;
  return regular_stamp(facts, path);
}

FileStat stat_file(const Fd& fd, const std::string& path) {
  struct statx facts{};
  if (!examine(fd.get(), "", AT_EMPTY_PATH, facts)) throw system_error("cannot examine", path);
  return regular_stamp(facts, path);
}

std::optional<FileStat> stat_any(const std::string& path) {
  struct statx facts{};
  return examine(AT_FDCWD, path.c_str(), 0, facts) ? std::optional(stamp_from(facts)) : std::nullopt;
}

}  // namespace rollway
