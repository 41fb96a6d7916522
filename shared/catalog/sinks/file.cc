#include "shared/catalog/sinks/file.h"

namespace rollway::catalog::sinks {

topology::Declaration file() {
  return topology::declare<FileOptions>(
      topology::ComponentKind::kSink,
      "Appends one event a line to a file, and syncs it before it acknowledges.");
}

void FileOptions::check(const topology::Findings& findings) const {
  if (path.empty() || path.ends_with('/')) {
    findings.error("path", "it must name a file; add one, such as \"events.log\"");
  } else if (path.starts_with("%{")) {
    findings.error("path", "a field cannot choose the folder; start with one, as in \"/var/log/%{app}.log\"");
  }
  if (keep && !roll_size && !roll_interval)
    findings.error("keep", "the file never rolls; set roll_size or roll_interval too");
}

}  // namespace rollway::catalog::sinks
