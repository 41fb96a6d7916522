#include "shared/fleet/members.h"

#include <algorithm>

#include "shared/base/error.h"
#include "shared/base/text.h"

namespace rollway::fleet {
namespace {

std::vector<std::string> items_of(std::string_view list) {
  std::vector<std::string> items;
  for (const std::string& item : split(list, ',')) {
    if (!trim(item).empty()) items.emplace_back(trim(item));
  }
  return items;
}

}  // namespace

Members Members::parse(std::string_view nodes, std::string_view selector) {
  Members members;
  for (const std::string& id : items_of(nodes)) {
    if (!is_name(id)) throw Error("{} cannot be a node's id; {}", quote(id), kNameRule);
    members.nodes_.insert(id);
  }
  for (const std::string& term : items_of(selector)) {
    const size_t sign = term.find('=');
    std::string_view key = std::string_view(term).substr(0, sign);
    const bool is_equal = !key.ends_with('!');
    if (!is_equal) key.remove_suffix(1);
    if (sign == std::string::npos || trim(key).empty())
      throw Error("{} is not a selector's term; write KEY=VALUE or KEY!=VALUE", quote(term));
    std::string_view value = std::string_view(term).substr(sign + 1);
    if (value.starts_with('=')) value.remove_prefix(1);
    members.terms_.insert({std::string(trim(key)), std::string(trim(value)), is_equal});
  }
  return members;
}

Members Members::from_json(const Json& json) {
  // A damaged record must not be read as "all nodes".
  if (!json["nodes"].is_list() || !json["selector"].is_text()) throw Error("it names no members");
  return parse(join(json["nodes"].texts(), ","), json["selector"].text());
}

Json Members::to_json() const {
  return Json::object({{"nodes", std::vector(nodes_.begin(), nodes_.end())}, {"selector", selector()}});
}

bool Members::match(const Identity& node) const {
  if (!nodes_.empty() && !nodes_.contains(node.id)) return false;
  return std::ranges::all_of(terms_, [&](const Term& term) {
    const auto label = node.labels.find(term.key);
    return (label != node.labels.end() && label->second == term.value) == term.is_equal;
  });
}

std::string Members::describe() const {
  constexpr size_t kMaxNamed = 5;
  if (nodes_.empty()) return terms_.empty() ? "all nodes" : selector();
  if (nodes_.size() > kMaxNamed) return fmt::format("{} named nodes", nodes_.size());
  return (nodes_.size() == 1 ? "node " : "nodes ") + join({nodes_.begin(), nodes_.end()}, ",");
}

std::string Members::selector() const {
  std::vector<std::string> terms;
  terms.reserve(terms_.size());
  for (const Term& term : terms_) terms.push_back(term.key + (term.is_equal ? "=" : "!=") + term.value);
  return join(terms, ",");
}

}  // namespace rollway::fleet
