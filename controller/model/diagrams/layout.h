#pragma once

#include "controller/model/diagrams/diagram.h"

namespace rollway::model {

// Places the diagram on a grid, so that arrows run from left to right and seldom cross.
//
// Each box gets a `column` and a `row`. Rows may be fractions, and those of one column are at least 1 apart.
// An arrow that passes over columns gets `via`: the free row that it takes in each. An arrow that closes a
// cycle points backwards.
Diagram lay_out(Diagram diagram);

}  // namespace rollway::model
