#include "shared/catalog/sources/exec.h"

#include "shared/base/text.h"

namespace rollway::catalog::sources {

topology::Declaration exec() {
  return topology::declare<ExecOptions>(
      topology::ComponentKind::kSource,
      "Reads a command's output. It needs `--allow-exec`, and cannot resume: to follow a file, use `tail`.");
}

void ExecOptions::check(const topology::Findings& findings) const {
  reading.check(findings);
  if (trim(command.front()).empty()) findings.error("command", "this is empty; name a program");
}

}  // namespace rollway::catalog::sources
