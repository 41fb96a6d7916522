#pragma once

#include "shared/topology/normaliser.h"

namespace rollway::topology {

// Reports what is wrong between a topology's components: names that lead nowhere, channels that nothing
// reads or fills, groups that do not fit, and fields that nothing will use.
void check_wiring(const Json& document, const Catalog& catalog, Normaliser& normaliser);

}  // namespace rollway::topology
