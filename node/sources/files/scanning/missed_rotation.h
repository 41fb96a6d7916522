#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "node/sources/files/positions/source_files.h"
#include "node/sources/files/scanning/rotation_finder.h"

// Decides whether an unknown file is a generation that came and went between two scans. No I/O.
//
// A wrong no loses lines. A wrong yes ships an old rotation, or another program's file. So three things must
// hold: the name fits, the live file was replaced while it was not watched, and the unknown file dates from
// that time.
namespace rollway::sources::files {

// The tracked files of one log.
using Generations = std::vector<TrackedFile*>;

// The youngest rotation on disk before which no generation can be missing; or null.
const TrackedFile* last_seen_rotation(const Generations& generations);

// Whether `path` follows the same naming scheme as this generation.
bool matches_scheme_of(const std::string& path, const TrackedFile& generation);

struct ScanTimes {
  int64_t unwatched_since = 0;  // what ended earlier would have been seen
  int64_t now = 0;              // when this scan began
};

bool is_missed_rotation(const FoundFile& unknown, const RotationFinder::Origin& origin,
                        const Generations& generations, ScanTimes times);

// For a log of which no generation is known, only the times of the file can decide.
bool was_written_since(const FileStat& unknown, int64_t time);

}  // namespace rollway::sources::files
