#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "controller/model/nodes/node_watcher.h"
#include "controller/model/versions/document.h"

namespace rollway::model {

// Nodes, by the sentence that is true of them.
using NodeMessages = std::map<std::string, std::set<std::string>>;

// "sentence (on a, b)", one for each.
std::vector<std::string> describe_messages(const NodeMessages& messages);

// Stands for the value of ${env:...} and ${file:...}, which only the node knows.
constexpr std::string_view kUnknown = "(secret)";

// The text with the node's id and labels filled in, as far as they can be.
std::string resolve_for_node(const std::string& text, const fleet::Identity& node);

// Why a node with this profile cannot run the document; empty if nothing shows from here.
// Paths are judged as they are spelt: only the node sees where links lead.
std::vector<std::string> check_compatibility(const Document& document, const fleet::Identity& node,
                                             const Json& profile);

// The same for several live nodes.
NodeMessages check_compatibility(const Document& document, const Nodes& nodes,
                                 const std::vector<std::string>& ids);

}  // namespace rollway::model
