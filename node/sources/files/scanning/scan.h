#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "node/sources/files/scanning/file_scanner.h"
#include "node/sources/files/scanning/rotation_finder.h"

// What the steps of one scan share. Internal to this folder; FileScanner lists the steps.
namespace rollway::sources::files {

struct Scan {
  // Step 1.
  Scan(const FileScanner& owner, SourceFiles& tracked, const Folders::Watch& watch);

  // Adds a file that no glob has matched to the listing. Returns its entry, or null if no file is there.
  FoundFile* add_unmatched(const std::string& path);
  FoundFile* find(const FileStat& stat);
  std::vector<FoundFile*> unclaimed() const;
  // Null if it cannot be opened, or if another file has replaced it since it was listed.
  std::shared_ptr<OpenFile> open(const FoundFile& found, bool reports_failure);
  // Makes the file the youngest rotation.
  void assign_generation(TrackedFile& file);
  // Whether the source follows this path for the first time.
  bool is_new_path(const std::string& path) const { return is_first && !earlier_glob_.matches(path); }
  Nanos age_of(int64_t then) const { return Nanos(time - then); }

  const FileScanner& scanner;
  const ScanOptions& options = scanner.options_;
  const Glob& glob = scanner.glob_;
  Positions& positions = scanner.positions_;
  const bool is_first = scanner.is_first_;  // since the source started
  SourceFiles& source;
  const int64_t time = epoch_nanos();
  // An earlier scan would have seen any generation that ended before this. A rotation may take 10 s, from the
  // rename to the finished archive, without a scan seeing any of it.
  const int64_t unwatched_since = std::min(source.scanned, time) - Nanos(10s).count();

  ScanResult result;
  Folders folders;
  RotationFinder finder{folders, std::bind_front(&Scan::add_unmatched, this),
                        std::bind_front(&FileScanner::follows, &scanner)};
  std::vector<FoundFile> matched;
  std::vector<TrackedFile*> files;      // the source's active files
  std::vector<TrackedFile*> recovered;  // those that had vanished and were found again
  bool is_racing = false;               // a file has changed since it was listed
  bool awaits_rotation = false;         // a rotation is being written or shredded
  bool has_postponed_rotation = false;  // a missed rotation could not be admitted yet

 private:
  void select_active_files();

  const Glob earlier_glob_{source.patterns};
  std::map<std::string, FoundFile> unmatched_;
  std::unordered_multimap<uint64_t, FoundFile*> by_inode_;
  uint64_t last_generation_ = 0;
};

// Step 2. With `may_restart`, it returns false if a file went missing during this scan. The listing may then
// be from before a rotation, and admitting the new live file would put it ahead of the old one.
bool locate_tracked_files(Scan& scan, bool may_restart);

// Step 3. `copies` holds the copies that the previous scan skipped, so that they are not compared again. It
// is replaced by those of this scan.
void admit_new_files(Scan& scan, std::map<uint64_t, FileStat>& copies);

}  // namespace rollway::sources::files
