#pragma once

#include "controller/model/diagrams/diagram.h"

namespace rollway::model {

// The diagram's JSON, placed on a grid so that arrows run from left to right and seldom cross.
//
// Each box gains "column" and "row". Rows may be fractions, and those of one column are at least 1 apart.
// An arrow that passes over columns gains "via": the free row that it takes in each. One that closes a
// cycle is left to point backwards.
Json lay_out(const Diagram& diagram);

}  // namespace rollway::model
