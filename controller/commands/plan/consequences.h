#pragma once

#include <string>
#include <vector>

#include "controller/model/plan/placement.h"

namespace rollway::commands {

// What a reload to `next` does on a group of nodes that run `current`; either may be null, for nothing.
// `statuses` has each node's status of the topology. The result is
// {"kept", "added", "removed", "replaced", "rewired", "adjusted": [component...],
//  "closes": [{"component", "connections", "why"}], "strands": [{"channel", "events"}]}.
Json predict_reload(const model::DocumentPtr& current, const model::DocumentPtr& next,
                    const std::vector<Json>& statuses);

std::vector<std::string> describe_consequences(const Json& consequences);

}  // namespace rollway::commands
