#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "shared/base/file_stat.h"

namespace rollway::sources::files {

// A file that one look at the disk found.
struct FoundFile {
  std::string glob_path;  // the path that matched a glob, or "" for a file that lies beside such a one
  std::string path;       // with no symlinks in it
  FileStat stat;
  bool is_claimed = false;
};

// What cannot be read and why, by path.
using Troubles = std::map<std::string, std::string>;

// The folders of one look at the disk, by their real paths. Each is listed once.
class Folders {
 public:
  struct Entry {
    std::string name;
    bool is_folder = false;
    bool may_be_link = false;
    uint64_t inode = 0;

    bool operator==(const Entry&) const = default;
  };

  // `watch` is told of each folder before anything in it is looked at, so that no change goes unnoticed.
  // `holds_files` is false for one that only leads to others.
  using Watch = std::function<void(const std::string& folder, bool holds_files)>;

  Folders(Watch watch, Troubles& troubles) : watch_(std::move(watch)), troubles_(troubles) {}

  void watch(const std::string& folder, bool holds_files);
  // Sorted by name.
  const std::vector<Entry>& list(const std::string& folder, bool holds_files);
  // The same, but it does not watch the folder, and one that cannot be listed is no trouble.
  const std::vector<Entry>& peek(const std::string& folder);
  // Whether a file of this name was there, in a folder that was listed or peeked at.
  bool holds(std::string_view path) const;
  // Lists it again, to see whether what list() gave is still so.
  bool has_changed(const std::string& folder);

 private:
  Watch watch_;
  Troubles& troubles_;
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

  // Both judge the text alone.
  bool matches(const std::string& glob_path) const;
  bool excludes(const std::string& glob_path) const;

  // Is told of each folder in which files are looked for, and of the path by which it was reached.
  using OnLeaf = std::function<void(const std::string& folder, const std::string& glob_path)>;

  // The regular files that match. One that is reached by several paths is there for each.
  std::vector<FoundFile> expand(Folders& folders, Troubles& troubles, const OnLeaf& on_leaf = nullptr) const;

 private:
  using Pattern = std::vector<std::string>;  // an absolute one starts with ""
  class Walk;

  std::vector<Pattern> patterns_;
  std::vector<std::string> excluded_names_;
  std::vector<Pattern> excluded_paths_;
};

std::string_view name_in(std::string_view path);
// Of an absolute path.
std::string_view folder_of(std::string_view path);
std::string path_in(const std::string& folder, std::string_view name);

}  // namespace rollway::sources::files
