#include "shared/catalog/sources/spooldir.h"

namespace rollway::catalog::sources {

topology::Declaration spooldir() {
  return topology::declare<SpooldirOptions>(
      topology::ComponentKind::kSource,
      "Reads each file that is put into a folder, and then marks it as done.");
}

void SpooldirOptions::check(const topology::Findings& findings) const {
  files.reading.check(findings);
  if (suffix.empty() || suffix.find('/') != std::string::npos) {
    findings.error("suffix",
                   R"(this ends a file's name, so it cannot be empty or hold a "/"; try ".COMPLETED")");
  }
}

}  // namespace rollway::catalog::sources
