#pragma once

#include <string>
#include <vector>

#include "controller/model/versions/document.h"

namespace rollway::model {

// One item for each component that changes: {"component", "action", "edits": [{"path", "from", "to"}]}.
// The action is what a reload does; the edits show values as they were written.
Json difference(const Document& from, const Document& to);

// The same, as lines for a person.
std::vector<std::string> describe_difference(const Json& changes);

// "replaced sinks.out; added sources.app"
std::string summarise_difference(const Json& changes);

}  // namespace rollway::model
