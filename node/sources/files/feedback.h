#pragma once

#include <list>
#include <string>

#include "node/runtime/output_files.h"
#include "node/sources/files/positions/source_files.h"

namespace rollway::sources::files {

// Whether the node's sinks write events of `source` to `file`: directly, or by way of other sources that read
// other sinks' files. To read it would then send the same events round for ever.
bool is_fed_by(const SourceFiles& source, TrackedFile& file, const std::list<SourceFiles>& all,
               const OutputFiles& outputs);

// For a source that starts. What the sinks wrote just before the node stopped is on no record, so the unread
// files that follow a sink's own file under its label count as that sink's too.
void mark_later_output(SourceFiles& source);

// What is done about such a file, and what to do.
std::string describe_own_output(const TrackedFile& file);

}  // namespace rollway::sources::files
