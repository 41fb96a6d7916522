#pragma once

#include <string>
#include <vector>

#include "node/runtime/settings.h"
#include "shared/base/file.h"

namespace rollway {

// What a topology may do to this machine. Each check throws an Error that names the flag to change.
// It never changes, and any thread may use it.
class Permissions {
 public:
  explicit Permissions(const Settings& settings);

  void check_exec() const;
  void check_env(const std::string& name) const;

  // Judges where a path leads, through symlinks and "..". It need not exist yet.
  void check_path(const std::string& path) const;

  // The only way to open a file that a topology names. It judges the file that was really opened, so a
  // symlink swapped in meanwhile gains nothing. It never blocks on a FIFO: O_NONBLOCK is added.
  Fd open(const std::string& path, int flags, unsigned mode = 0640) const;
  std::string read(const std::string& path, size_t limit) const;

 private:
  void judge(const std::string& named, const std::string& real) const;

  bool allow_exec_;
  std::vector<std::string> allow_env_;
  std::vector<std::string> allowed_;
  std::vector<std::string> forbidden_;
};

}  // namespace rollway
