#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "node/sources/files/scanning/file_scanner.h"
#include "node/sources/files/scanning/missed_rotation.h"
#include "node/sources/files/scanning/rotation_finder.h"

namespace rollway::sources::files {

// One look at the disk. Internal to this folder: locate.cc has steps 1 and 2, admit.cc has step 3.
class FileScanner::Scan {
 public:
  Scan(FileScanner& scanner, SourceFiles& source, const Folders::Watch& watch);

  // Gives up before step 3, and returns false, if a file was rotated while it looked and `may_repeat`.
  bool run(bool may_repeat);

  Result result;

 private:
  // The file of which a sighting may be a rotation. Without a label there is none.
  struct RotationOf {
    std::string glob_path;
    RotationFinder::Origin origin;

    bool is_suffixed() const {
      return !glob_path.empty() && origin.is_beside && origin.hint == NameHint::kSuffixed;
    }
  };
  using Rotations = std::vector<std::pair<FoundFile*, RotationOf>>;

  void list_files();
  bool is_new_path(const std::string& glob_path) const { return is_first_ && !earlier_.matches(glob_path); }
  bool is_taking_over() const { return is_first_ && options_.take_over; }
  void search_folders(const std::vector<TrackedFile*>& missing_files);
  FoundFile* add_unmatched(std::string path);
  FoundFile* find(const FileStat& stat);
  // Null if it cannot be opened, or is no longer the file that was sighted.
  std::shared_ptr<OpenFile> open(const FoundFile& found, bool is_wanted);
  void link();
  void hold_if_rotating();

  bool locate(TrackedFile& file);
  void look_after_missing(TrackedFile& file);
  bool is_newly_missing(const TrackedFile& missing) const;
  void search(const std::vector<TrackedFile*>& missing_files);
  bool may_be_copy(const TrackedFile& missing, const FoundFile& found, Fingerprint::Match least);
  bool adopt(TrackedFile& missing, FoundFile& found, Fingerprint::Match least);
  void place(TrackedFile& file, FoundFile& found);
  void look_beside(const TrackedFile& rotated);
  void retire(TrackedFile& file);

  void admit_all();
  Generations generations_of(const std::string& live_path) const;
  RotationOf find_rotation_of(const FoundFile& found);
  bool is_first_sight(const RotationOf& rotation_of) const;
  bool is_missed_rotation(const FoundFile& found, const RotationOf& rotation_of) const;
  void admit_in_order(const Rotations& rotations);
  void remember_old(Rotations& rotations);
  // Null if it is not to be followed, or not yet.
  TrackedFile* admit(FoundFile& found, const RotationOf& rotation_of, bool is_rotation);
  TrackedFile& track(FoundFile& found, const RotationOf& rotation_of, bool is_rotation, TrackedFile found);
  bool is_put_off(const FoundFile& found, OpenFile& handle, const RotationOf& rotation_of, bool is_rotation);
  bool is_copy_of_generation(const FoundFile& found, OpenFile& handle, const RotationOf& rotation_of);
  bool may_be_under_shred(const OpenFile& handle, std::string_view head, bool is_rotation) const;
  // Whether a known file's text is gone from this inode, which has the size that shred would leave.
  bool has_shredded_size(const FileStat& stat) const;
  // Of a known file that shred has written over.
  std::optional<uint64_t> shredded_length(OpenFile& handle) const;
  bool choose_start(TrackedFile& file, OpenFile& handle, const FoundFile& found);

  FileScanner& scanner_;
  const ScanOptions& options_;
  Positions& positions_;
  SourceFiles& source_;
  const bool is_first_;
  const Glob earlier_;
  const int64_t time_ = epoch_nanos();
  // A generation that ended before this time would have been seen by an earlier scan.
  const int64_t unwatched_since_;
  Folders folders_;
  RotationFinder finder_;
  std::vector<FoundFile> matched_;
  std::map<std::string, FoundFile> neighbours_;
  std::unordered_multimap<uint64_t, FoundFile*> by_inode_;
  std::vector<TrackedFile*> files_;                                       // all but the dormant
  std::unordered_multimap<std::string_view, TrackedFile*> by_live_path_;  // for step 3
  std::unordered_multimap<uint64_t, TrackedFile*> missing_;               // likewise, by inode
  std::map<std::string, TrackedFile*> by_scheme_;                         // likewise; see find_rotation_of()
  std::vector<TrackedFile*> recovered_;                                   // that had vanished
  std::map<uint64_t, FileStat> copies_;
  uint64_t last_generation_ = 0;
  bool is_racing_ = false;          // a file was no longer what the listing said
  bool awaits_rotation_ = false;    // one is in the midst of being made or shredded
  bool has_left_rotation_ = false;  // one that is wanted could not be admitted yet
};

}  // namespace rollway::sources::files
