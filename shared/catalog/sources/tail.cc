#include "shared/catalog/sources/tail.h"

#include "shared/base/text.h"

namespace rollway::catalog::sources {

topology::Declaration tail() {
  return topology::declare<TailOptions>(
      topology::ComponentKind::kSource,
      "Follows files as they grow and rotate, and saves its position in each.");
}

void TailOptions::check(const topology::Findings& findings) const {
  files.reading.check(findings);
  for (const auto& [key, globs] : {std::pair{"paths", paths}, {"rotated_paths", rotated_paths}}) {
    for (const std::string& glob : globs) {
      if (glob.ends_with('/'))
        findings.error(
            key, fmt::format("{} names a folder; for its files write {}", quote(glob), quote(glob + "*")));
    }
  }
}

}  // namespace rollway::catalog::sources
