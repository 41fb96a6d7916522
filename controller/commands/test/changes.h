#pragma once

#include <string>
#include <vector>

#include "shared/event/batch.h"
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

// The event with its `@metadata`, and with its body as `@body`.
Json whole_event(const Event& event);

}  // namespace rollway::commands
