#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "controller/model/nodes/node_watcher.h"
#include "controller/model/versions/document.h"

namespace rollway::model {

// Each message, with the nodes that it applies to.
using NodeMessages = std::map<std::string, std::set<std::string>>;

// "message (on a, b)", one for each.
std::vector<std::string> describe_messages(const NodeMessages& messages);

// Stands for the value of ${env:...} and ${file:...}, which only the node knows.
constexpr std::string_view kUnknown = "(secret)";

// The text with the node's id and labels filled in, as far as they can be.
std::string resolve_for_node(const std::string& text, const fleet::Identity& node);

// Why a node with this profile cannot run the document; empty if the profile shows no reason.
// Paths are checked as written, because only the node can resolve symbolic links.
std::vector<std::string> check_compatibility(const Document& document, const fleet::Identity& node,
                                             const fleet::Profile& profile);

// The same for several live nodes.
NodeMessages check_compatibility(const Document& document, const Nodes& nodes,
                                 const std::vector<std::string>& ids);

}  // namespace rollway::model
