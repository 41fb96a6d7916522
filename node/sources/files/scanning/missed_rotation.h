#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "node/sources/files/positions/source_files.h"
#include "node/sources/files/scanning/rotation_finder.h"

// Decides whether an unknown file was a followed one at a time when nobody looked. No I/O.
//
// To say no in error loses lines. To say yes in error ships an old rotation, or another program's file.
// So three things must hold: the name fits, the followed file was replaced while nobody looked, and the
// unknown file dates from that time.
namespace rollway::sources::files {

// A followed file, and those of its generations that are known.
using Generations = std::vector<TrackedFile*>;

// The youngest generation on disk before which none can be missing; or null.
const TrackedFile* last_seen_rotation(const Generations& generations);

// Whether a known generation lies at a path of the same scheme as `path`.
bool matches_scheme_of(const std::string& path, const TrackedFile& generation);

struct ScanTimes {
  int64_t unwatched_since = 0;  // what ended earlier would have been seen
  int64_t now = 0;              // when this scan began
};

bool is_missed_rotation(const FoundFile& unknown, const RotationFinder::Origin& origin,
                        const Generations& generations, ScanTimes times);

// The same for a file of whose family nothing was ever seen. Only its time can tell.
bool was_written_since(const FileStat& unknown, int64_t time);

}  // namespace rollway::sources::files
