#pragma once

#include "node/runtime/dry_run.h"
#include "node/sinks/hdfs/name_nodes.h"
#include "shared/text/template.h"

namespace rollway::sinks::hdfs {

// Asks whether the fixed part of `path` may be written, or else made in the nearest folder that exists. It
// creates nothing. `name_nodes` must outlive it.
[[nodiscard]] net::Pending check_folder(NameNodes& name_nodes, const text::Template& path,
                                        SinkDryRun::OnProbe done);

}  // namespace rollway::sinks::hdfs
