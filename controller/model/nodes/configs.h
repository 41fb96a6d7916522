#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "shared/fleet/store.h"

namespace rollway::fleet {

// Every node's config record that can be read, by id.
std::map<std::string, Config> read_configs(Store& store);

// The node's entry for the topology, or null.
const Assignment* entry_of(const std::map<std::string, Config>& configs, const std::string& id,
                           const std::string& topology);

// Applies `edit` to each node's config, which counts as empty if it is missing or damaged, and writes
// those that differ. Others may write meanwhile, so `edit` may be called again for a node.
// Each write is conditional on `guard` too; false if that no longer holds.
bool edit_configs(Store& store, const std::vector<std::string>& ids,
                  const std::function<void(const std::string& id, Config& config)>& edit,
                  const std::optional<zk::Operation>& guard = std::nullopt);

// Removes a topology's entries for which `is_spent` holds, from all nodes.
void sweep_configs(Store& store, const std::string& topology,
                   const std::function<bool(const Assignment& entry)>& is_spent);

// Repeats `attempt`, which reads, decides and commits, until it wins. Throws Error if it never does.
void until_committed(std::string_view subject, const std::function<bool()>& attempt);

}  // namespace rollway::fleet
