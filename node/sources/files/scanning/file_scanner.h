#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "node/sources/files/positions/positions.h"
#include "node/sources/files/positions/take_over.h"
#include "node/sources/files/scanning/glob.h"

namespace rollway::sources::files {

// Which files a source follows, and where it starts in them.
struct ScanOptions {
  std::vector<std::string> patterns;
  std::vector<std::string> excludes;
  std::vector<std::string> rotated_patterns;                  // the option `rotated_paths`
  std::function<bool(const std::string& glob_path)> accepts;  // the regex options
  bool rotates = true;                                        // if not, only the matching files are examined
  bool starts_at_end = false;
  std::optional<Millis> ignore_older;
  size_t text_unit = 1;  // see ReaderFactory
  bool has_plain_newlines = true;
  bool is_once = false;               // with --once, a scan waits for nothing
  std::optional<TakeOver> take_over;  // only in a source's very first run
};

struct ScanResult {
  Troubles troubles;
  std::set<std::string> postponed;  // unknown files that cannot be judged yet; scan again when one is written
  bool needs_rescan = false;        // scan again soon, even if nothing changes
};

struct Scan;

// Updates a source's tracked files from the disk. A scan has four steps:
//
//   1. List the files that match the globs, and those that could be their rotations (scan.cc).
//   2. Locate each tracked file by its inode, or else by its content (locate.cc).
//   3. Admit the remaining files, if they match or are rotations that were missed (admit.cc).
//   4. Link each log's generations from the oldest to the youngest.
//
// It reads no records. It only flags files as forgotten, so pointers to them stay valid.
class FileScanner {
 public:
  FileScanner(Positions& positions, ScanOptions options)
      : positions_(positions), options_(std::move(options)) {}

  ScanResult run(SourceFiles& source, const Folders::Watch& watch);
  const ScanOptions& options() const { return options_; }
  bool follows(const std::string& path) const { return glob_.matches(path) && options_.accepts(path); }
  // Which pattern matches the path, and what excludes it. Nullopt if no pattern matches.
  std::optional<status::FileExplanation> explain(const std::string& glob_path) const;

 private:
  friend struct Scan;

  void hold_if_rotating(Scan& scan);

  Positions& positions_;
  const ScanOptions options_;
  const Glob glob_{options_.patterns, options_.excludes};
  const Glob rotated_glob_{options_.rotated_patterns};
  bool is_first_ = true;
  int holds_ = 0;                        // consecutive scans that held files back
  std::map<uint64_t, FileStat> copies_;  // by inode: the copies that the last scan skipped
};

}  // namespace rollway::sources::files
