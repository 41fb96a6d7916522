#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "node/sources/files/scanning/glob.h"
#include "node/sources/files/scanning/rotation.h"

namespace rollway::sources::files {

// Lists the files that could be rotations of the followed ones, for one scan. It opens no file.
//
// It looks beside the followed files, and in the folders that their rotations are known to go to. Subfolders
// cost more, so the caller asks for them when a file has just been rotated.
class RotationFinder {
 public:
  // A path of which a file could be a rotation. No file needs to exist there.
  struct Origin {
    std::string live_path;
    NameHint hint = NameHint::kWeak;
    bool is_beside = false;    // the file is in the same folder
    bool is_declared = false;  // `rotated_paths` matches the file
  };

  using Found = std::function<void(const std::string& path)>;
  using Follows = std::function<bool(const std::string& glob_path)>;

  RotationFinder(Folders& folders, Found found, Follows follows)
      : folders_(folders), found_(std::move(found)), follows_(std::move(follows)) {}

  // `live_path` is where a followed file is or was, and `path` where it is now.
  void add_file(const std::string& live_path, const std::string& path);
  // A folder in which a glob looks for files, and the path by which it came there.
  void add_leaf(const std::string& folder, const std::string& glob_path);
  // A file that `rotated_paths` matches.
  void add_declared(const std::string& path);

  // These call `found` for each file. The first lists the files that are named like rotations.
  void list_beside();
  // Every file of a folder, whatever its name.
  void list_all(const std::string& folder);
  // Searches the subfolders of `root`, to a bounded depth, for files that are named like rotations. If there
  // are any `inodes`, it also lists the files that have one of them or could be any rotation.
  void list_below(const std::string& root, const std::unordered_set<uint64_t>& inodes);
  std::set<std::string, std::less<>> live_folders() const { return live_folders_; }

  // The likeliest first.
  std::vector<Origin> origins_of(const std::string& path);
  bool is_declared(const std::string& path) const { return declared_.contains(path); }
  // The path by which a glob would reach a file at `live_path`.
  std::optional<std::string> glob_path_of(const std::string& live_path) const;

 private:
  void learn(std::string_view live_folder, const std::string& rotation_folder);
  const std::vector<std::string>& folders_that_rotate_into(const std::string& folder);
  std::vector<std::string_view> live_paths_named(std::string_view name, std::string_view near);
  bool is_wanted(const std::string& path);

  Folders& folders_;
  const Found found_;
  const Follows follows_;
  std::unordered_set<std::string> live_paths_;
  std::set<std::string, std::less<>> live_folders_;
  std::multimap<std::string, std::string, std::less<>> leaves_;
  std::map<std::string, std::set<std::string>> rotates_into_;  // a folder, and those that rotate into it
  std::unordered_map<std::string, std::vector<std::string>> with_ancestors_;
  std::set<std::string> declared_;
  std::unordered_multimap<std::string_view, std::string_view> live_paths_by_name_;
  std::set<std::string> listed_whole_;
  std::set<std::string> searched_;
};

}  // namespace rollway::sources::files
