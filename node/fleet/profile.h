#pragma once

#include "node/runtime/settings.h"
#include "shared/topology/catalog.h"

namespace rollway::fleet {

// The node's `live` record: who it is, and what it can run.
Json make_profile(const Settings& settings, const topology::Catalog& catalog);

}  // namespace rollway::fleet
