#pragma once

#include <string>
#include <vector>

#include "node/runtime/settings.h"
#include "shared/base/file.h"
#include "shared/base/path_limits.h"

namespace rollway {

// What a topology may do to this machine. Each check throws an Error that names the flag to change.
// It never changes, and any thread may use it.
//
// A node of a fleet takes its topologies from others, so their files are always confined. One with --config
// obeys its owner's file, and is confined only by --allow-path.
class Permissions {
 public:
  explicit Permissions(const Settings& settings);

  void check_exec() const;
  void check_env(const std::string& name) const;

  // Checks where a path leads, through symlinks and "..". It need not exist yet.
  void check_path(const std::string& path, FileAccess access = FileAccess::kRead) const;

  // The only way to open a file that a topology names. It checks the file that was really opened, so a
  // symlink swapped in meanwhile gains nothing. It never blocks on a FIFO: O_NONBLOCK is added.
  Fd open(const std::string& path, int flags, unsigned mode = 0640) const;
  std::string read(const std::string& path, size_t limit) const;

 private:
  void check_resolved_path(const std::string& named, const std::string& real, FileAccess access) const;

  bool allow_exec_;
  std::vector<std::string> allow_env_;
  bool is_confined_;
  std::vector<std::string> writable_;
  std::vector<std::string> readable_;  // besides those
  std::vector<std::string> forbidden_;
};

// The folders that topologies may read but not write, as the flags give them.
std::vector<std::string> read_only_folders(const Settings& settings);

}  // namespace rollway
