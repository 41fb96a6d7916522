#pragma once

#include <string>
#include <vector>

#include "shared/json/json.h"

namespace rollway::commands {

// A place in which two JSON objects differ, with its value on each side that has one.
struct FieldChange {
  std::string path;
  const Json* before;
  const Json* after;
};

// Nested objects are compared member by member, whatever their order. The result views both arguments.
std::vector<FieldChange> changes_between(const Json& before, const Json& after);

}  // namespace rollway::commands
