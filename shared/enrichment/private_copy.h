#pragma once

#include <string>

#include "shared/base/file.h"

namespace rollway::enrichment {

// Differs whenever the open file has been written. Throws Error, which names `path`, unless it is a regular
// file.
std::string open_file_version(const Fd& file, const std::string& path);

// A copy of the file that has no name, so that nothing can change it while it is mapped. A mapping of the
// file itself would show a writer's bytes, even with MAP_PRIVATE, and raise SIGBUS once the file is
// truncated.
//
// The copy is in $TMPDIR, or else /var/tmp. If that fails, it is in memory. It is freed with its last
// descriptor or mapping. Throws Error, also if the file is written meanwhile.
Fd private_copy(const Fd& file, const std::string& path);

}  // namespace rollway::enrichment
