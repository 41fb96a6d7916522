#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "shared/base/file_stat.h"

namespace rollway::sources::files {

// A regular file that a scan found.
struct FoundFile {
  std::string glob_path;  // as the glob reached it; empty for a possible rotation that matches no glob
  std::string path;       // with symlinks resolved
  FileStat stat;
  bool is_claimed = false;  // it belongs to a tracked file

  bool is_matched() const { return !glob_path.empty(); }
};

// What cannot be read and why, by path.
using Troubles = std::map<std::string, std::string>;

// The folders of one scan, by their real paths. Each is listed once.
class Folders {
 public:
  struct Entry {
    std::string name;
    bool is_folder = false;
    bool may_be_link = false;
    uint64_t inode = 0;

    bool operator==(const Entry&) const = default;
  };

  // `watch` is called for each folder before it is examined, so that no change is missed. `holds_files` is
  // false for a folder that only leads to others.
  using Watch = std::function<void(const std::string& folder, bool holds_files)>;

  Folders(Watch watch, Troubles& troubles) : troubles(troubles), watch_(std::move(watch)) {}

  void watch(const std::string& folder, bool holds_files);
  // Sorted by name.
  const std::vector<Entry>& list(const std::string& folder, bool holds_files);
  // The same, but it does not watch the folder, and one that cannot be listed is no trouble.
  const std::vector<Entry>& peek(const std::string& folder);
  // Whether a file of this name was there, in a folder that was listed or peeked at.
  bool holds(std::string_view path) const;
  // Lists the folder again, and compares it with the earlier listing.
  bool has_changed(const std::string& folder);

  Troubles& troubles;

 private:
  Watch watch_;
  std::map<std::string, bool> watched_;
  std::map<std::string, std::vector<Entry>, std::less<>> listed_;
  std::map<std::string, std::vector<Entry>, std::less<>> peeked_;
};

// Paths as a shell matches them, with `**` for any number of folders.
class Glob {
 public:
  explicit Glob(const std::vector<std::string>& patterns, std::vector<std::string> excludes = {});

  // `path` as a pattern that matches only itself.
  static std::string escape(std::string_view path);

  // Neither touches the disk.
  bool matches(const std::string& glob_path) const;
  bool excludes(const std::string& glob_path) const;

  // Called for each folder in which files are matched, with the path by which it was reached.
  using OnLeaf = std::function<void(const std::string& folder, const std::string& glob_path)>;

  // The regular files that match. One that is reached by several paths is there for each.
  std::vector<FoundFile> expand(Folders& folders, const OnLeaf& on_leaf = nullptr) const;

 private:
  using Pattern = std::vector<std::string>;  // an absolute one starts with ""
  class Walk;

  std::vector<Pattern> patterns_;
  std::vector<std::string> excluded_names_;
  std::vector<Pattern> excluded_paths_;
};

}  // namespace rollway::sources::files
