#pragma once

#include <string>

#include "shared/topology/catalog.h"

namespace rollway::topology {

// The text of schemas/topology.schema.json: JSON Schema, draft 7, for editors.
std::string topology_schema(const Catalog& catalog);

// The text of docs/components.md.
std::string component_reference(const Catalog& catalog);

}  // namespace rollway::topology
