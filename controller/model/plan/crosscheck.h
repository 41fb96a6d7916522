#pragma once

#include "controller/model/plan/compatibility.h"
#include "controller/model/plan/placement.h"

namespace rollway::model {

// The trouble between topologies that going from `before` to `after` brings, or that `topology` is left
// with: a relay with no receiver or whose receiver goes away, TLS at one end only, two listeners on one
// port, two sources on the same files, a cycle.
NodeMessages crosscheck(const Placement& before, const Placement& after, const std::string& topology);

}  // namespace rollway::model
