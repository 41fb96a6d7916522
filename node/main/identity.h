#pragma once

#include <string>

namespace rollway {

// The node's id: `given`, or else the one saved in the data folder, or else the host's name. It is then
// saved, so that renaming the host does not make a new node. Throws Error.
std::string resolve_node_id(const std::string& data_dir, const std::string& given);

}  // namespace rollway
