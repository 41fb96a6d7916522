#pragma once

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

// Which files a source wants, and where it starts in them.
struct ScanOptions {
  std::vector<std::string> patterns;
  std::vector<std::string> excludes;
  // Where rotations go, besides the folder of their file and those below it.
  std::vector<std::string> rotated_patterns;
  // A further test of a label.
  std::function<bool(const std::string& glob_path)> accepts;
  // Whether files may be rotated. Otherwise nothing beside the matching files is looked at.
  bool rotates = true;
  bool starts_at_end = false;
  std::optional<Millis> ignore_older;
  // See ReaderFactory.
  size_t text_unit = 1;
  bool has_plain_newlines = true;
  // With --once nothing is worth waiting for.
  bool is_once = false;
  // For a source's very first run.
  std::optional<TakeOver> take_over;
};

// Makes a trail agree with the disk. Each run lists what the globs match and what could be rotations of
// that, and then, in this order:
//
//   1. locates each known file by its inode, and checks its content if it has changed;
//   2. looks for the content of the others among the unknown files, which finds copies and archives;
//   3. admits what is left, if it matches or is a rotation that was never seen;
//   4. links each label's files from the oldest to the youngest.
//
// It reads no records, and only flags files as forgotten, so pointers to them stay good.
class FileScanner {
 public:
  struct Result {
    Troubles troubles;
    // Unknown files that were put off. A write to one is a reason to run again.
    std::set<std::string> awaited;
    bool needs_rescan = false;  // time alone is such a reason
  };

  FileScanner(Positions& positions, ScanOptions options);

  bool follows(const std::string& glob_path) const;
  // The "pattern" that matches a path, and what it is "excluded_by" if anything; null if none matches.
  std::optional<status::FileExplanation> explain(const std::string& glob_path) const;
  Result run(SourceFiles& source, const Folders::Watch& watch);

 private:
  class Scan;

  Positions& positions_;
  const ScanOptions options_;
  const Glob glob_;
  const Glob rotated_glob_;
  bool is_first_ = true;
  int holds_ = 0;  // runs in a row that held files back
  // The copies that the last run passed over, so that they are not compared each time.
  std::map<uint64_t, FileStat> copies_;
};

}  // namespace rollway::sources::files
