#pragma once

#include "shared/topology/normaliser.h"

// The checks that span components. They read the normalised JSON itself rather than structs of options,
// because they need each value's location, and must also run when some values are invalid.
namespace rollway::topology {

// Reports unknown names, channels without a source or a sink, shared ports and inconsistent sink groups.
void check_wiring(const Json& document, Normaliser& normaliser);

// Warns of fields that no sink uses, that the body hides, or that are removed but stay in the body.
void check_fields(const Json& document, const Catalog& catalog, Normaliser& normaliser);

}  // namespace rollway::topology
