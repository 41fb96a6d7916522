#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "controller/importers/common/settings.h"

namespace rollway::importers::flume {

// Java properties as Flume sees them: unescaped and then trimmed, with an empty value as null. A line that
// cannot be read is reported and left out. `text` is from normalise_text().
std::vector<Setting> read_properties(std::string_view text, const Report& report);

// Replaces ${other.key} by that key's value, as Flume does in files. ${env:NAME} stays for the node, and
// a name that nothing defines is reported. Returns the keys that were used in this way.
std::set<std::string> expand_variables(std::vector<Setting>& properties, const Report& report);

}  // namespace rollway::importers::flume
