#pragma once

#include <string>
#include <vector>

#include "controller/model/versions/document.h"

namespace rollway::model {

// One value, as it was written. Null if it is absent on that side.
struct Edit {
  std::string path;
  Json from;
  Json to;
  ROLLWAY_RECORD((path, from, to), ())
};

struct ComponentChange {
  std::string component;
  std::string action;  // what a reload does to it
  std::vector<Edit> edits;
  ROLLWAY_RECORD((component, action, edits), ())
};

std::vector<ComponentChange> difference(const Document& from, const Document& to);

// As lines for a person.
std::vector<std::string> describe_difference(const std::vector<ComponentChange>& changes);
// "replaced sinks.out, added sources.app"
std::string summarise_difference(const std::vector<ComponentChange>& changes);

}  // namespace rollway::model
