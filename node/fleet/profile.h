#pragma once

#include "node/runtime/settings.h"
#include "shared/fleet/records.h"
#include "shared/topology/catalog.h"

namespace rollway::fleet {

Profile make_profile(const Settings& settings, const topology::Catalog& catalog);

}  // namespace rollway::fleet
