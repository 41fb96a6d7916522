#pragma once

#include <list>
#include <string>
#include <string_view>

#include "node/sources/files/positions/source_files.h"

// The format of the positions file, which schemas/positions.md specifies. No I/O.
namespace rollway::sources::files {

// A whole journal. Both functions mark what they encode as saved.
std::string encode_snapshot(std::list<SourceFiles>& sources);
// One frame to append, with what has changed since then. Empty if nothing has.
std::string encode_changes(std::list<SourceFiles>& sources);

struct DecodedJournal {
  std::list<SourceFiles> sources;
  bool has_snapshot = false;
  size_t ignored_bytes = 0;  // after the last good frame
};

// Throws NewerFormat for the journal of a later release.
DecodedJournal decode_journal(std::string_view text);

}  // namespace rollway::sources::files
