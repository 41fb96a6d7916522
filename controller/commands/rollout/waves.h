#pragma once

#include <string>
#include <vector>

#include "controller/model/nodes/node_watcher.h"

namespace rollway::commands {

// How many of `members` nodes the next wave may take, once `passed` of them have passed.
// Until one has, it is the canaries' number. Growing waves go 1, 4, 20, 100, 500.
size_t wave_size(const fleet::RolloutPolicy& policy, size_t passed, size_t members);

// The next wave. Nodes that are healthy and busy come first, since they test a version best.
std::vector<std::string> choose_wave(std::vector<std::string> remaining, size_t size,
                                     const model::Nodes& nodes, const std::string& topology);

}  // namespace rollway::commands
