#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "shared/base/file.h"

namespace rollway {

// What statx(2) says of a file. Times are nanoseconds since 1970.
struct FileStat {
  uint64_t device = 0;
  uint64_t inode = 0;
  uint64_t size = 0;
  int64_t modified = 0;
  int64_t created = 0;  // 0 if the file system does not tell
  // These two are neither saved nor compared.
  bool is_deleted = false;
  bool is_as_written = false;  // it was not renamed, and its times and mode not set, since its last write

  // An inode's number is soon used again, but then with another time of creation.
  bool is_same_inode(const FileStat& other) const {
    return inode == other.inode && device == other.device &&
           (created == other.created || created == 0 || other.created == 0);
  }
  bool operator==(const FileStat& other) const {
    return is_same_inode(other) && size == other.size && modified == other.modified;
  }
};

// The present, on the scale of FileStat::modified.
int64_t epoch_nanos();

// Follows symlinks. Gives nothing if no file is there, or a folder. Throws Error if it cannot tell, or if
// the file is of a kind that cannot be followed.
std::optional<FileStat> stat_file(const std::string& path);
// The same for an open file, which `path` names in errors.
FileStat stat_file(const Fd& fd, const std::string& path);

// Of whatever is there, or nothing if statx(2) fails.
std::optional<FileStat> stat_any(const std::string& path);

}  // namespace rollway
