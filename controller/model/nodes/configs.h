#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "shared/fleet/store.h"

namespace rollway::model {

// Every node's config record that can be read, by id.
std::map<std::string, fleet::Config> read_configs(fleet::Store& store);

// The node's entry for the topology, or null.
const fleet::Assignment* entry_of(const std::map<std::string, fleet::Config>& configs, const std::string& id,
                                  const std::string& topology);

// Applies `edit` to each node's config, which counts as empty if it is missing or damaged, and writes
// those that differ. Others may write meanwhile, so `edit` may be called again for a node.
// Each write is conditional on `guard` too; false if that no longer holds.
bool edit_configs(fleet::Store& store, const std::vector<std::string>& ids,
                  const std::function<void(const std::string& id, fleet::Config& config)>& edit,
                  const std::optional<zookeeper::Operation>& guard = std::nullopt);

// Removes a topology's entries for which `is_obsolete` holds, from all nodes.
void remove_entries(fleet::Store& store, const std::string& topology,
                    const std::function<bool(const fleet::Assignment& entry)>& is_obsolete);

// Repeats `attempt`, which reads, decides and commits, until it wins. Throws Error if it never does.
void until_committed(std::string_view subject, const std::function<bool()>& attempt);

}  // namespace rollway::model
