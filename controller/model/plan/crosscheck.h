#pragma once

#include "controller/model/plan/compatibility.h"
#include "controller/model/plan/placement.h"

namespace rollway::model {

// Warnings about conflicts between topologies that the change from `before` to `after` causes, or that
// `topology` still has after it: a relay with no receiver or whose receiver goes away, TLS at one end only,
// two listeners on one port, two sources on the same files, a cycle.
NodeMessages crosscheck(const Placement& before, const Placement& after, const std::string& topology);

}  // namespace rollway::model
