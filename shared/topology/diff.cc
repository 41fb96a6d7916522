#include "shared/topology/diff.h"

#include <algorithm>
#include <array>
#include <set>

namespace rollway::topology {
namespace {

using enum Change::Action;

std::vector<std::string> differing_keys(const Json& from, const Json& to) {
  std::set<std::string> keys;
  for (const Json* side : {&from, &to}) {
    for (const JsonMember& member : side->members()) {
      if (from[member.key] != to[member.key]) keys.insert(member.key);
    }
  }
  return {keys.begin(), keys.end()};
}

Change::Action action_for(ComponentKind kind, const std::vector<std::string>& keys) {
  if (keys.empty()) return kKept;
  if (kind == ComponentKind::kChannel) return kAdjusted;
  const std::vector<Option> wiring = list_options<SourceWiring>();
  const auto is_wiring = [&](const auto& key) { return std::ranges::count(wiring, key, &Option::name) > 0; };
  return kind == ComponentKind::kSource && std::ranges::all_of(keys, is_wiring) ? kRewired : kReplaced;
}

void compare(ComponentKind kind, const Components& from, const Components& to, std::vector<Change>& changes) {
  for (const auto& [name, options] : from) {
    if (!to.contains(name)) changes.push_back({kind, name, kRemoved});
  }
  for (const auto& [name, options] : to) {
    const auto old = from.find(name);
    if (old == from.end()) {
      changes.push_back({kind, name, kAdded});
      continue;
    }
    std::vector<std::string> keys = differing_keys(old->second, options);
    changes.push_back({kind, name, action_for(kind, keys), std::move(keys)});
  }
}

}  // namespace

std::string Change::path() const {
  return (kind == ComponentKind::kSinkGroup ? "sink_group" : std::string(name_of(kind))) + "s." + name;
}

std::string_view name_of(Change::Action action) {
  constexpr std::array kNames{"kept", "added", "removed", "replaced", "rewired", "adjusted"};
  return kNames.at(static_cast<size_t>(action));
}

std::vector<Change> diff(const Topology& from, const Topology& to) {
  std::vector<Change> changes;
  compare(ComponentKind::kSource, from.sources, to.sources, changes);
  compare(ComponentKind::kChannel, from.channels, to.channels, changes);
  compare(ComponentKind::kSink, from.sinks, to.sinks, changes);
  compare(ComponentKind::kSinkGroup, from.sink_groups, to.sink_groups, changes);
  return changes;
}

}  // namespace rollway::topology
