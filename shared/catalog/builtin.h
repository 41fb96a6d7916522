#pragma once

#include "shared/topology/catalog.h"

namespace rollway::catalog {

// Every component of this release.
topology::Catalog builtin_catalog();

}  // namespace rollway::catalog
