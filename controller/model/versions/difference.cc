#include "controller/model/versions/difference.h"

#include <algorithm>

#include "shared/base/text.h"
#include "shared/topology/diff.h"

namespace rollway::model {
namespace {

void compare(const Json& from, const Json& to, const std::string& path, std::vector<Edit>& edits) {
  if (from == to) return;
  const auto inner = [&](const std::string& key) { return path.empty() ? key : path + "." + key; };
  if (from.is_object() && to.is_object()) {
    for (const JsonMember& member : from.members())
      compare(member.value, to[member.key], inner(member.key), edits);
    for (const JsonMember& member : to.members()) {
      if (!from.has(member.key)) compare({}, member.value, inner(member.key), edits);
    }
  } else if (from.is_list() && to.is_list()) {
    // Items are compared by index, apart from the common end, so that an insertion is a single edit.
    const auto& old = from.items();
    const auto& next = to.items();
    size_t same_end = 0;
    while (same_end < std::min(old.size(), next.size()) &&
           old.rbegin()[same_end] == next.rbegin()[same_end]) {
      ++same_end;
    }
    for (size_t i = 0; i + same_end < std::max(old.size(), next.size()); ++i) {
      compare(i + same_end < old.size() ? old[i] : Json(), i + same_end < next.size() ? next[i] : Json(),
              fmt::format("{}[{}]", path, i), edits);
    }
  } else {
    edits.push_back({path, from, to});
  }
}

Json written(const Json& document, const topology::Change& change) {
  const std::string path = change.path();
  const Json& component = document[path.substr(0, path.find('.'))][change.name];
  return component.is_null() ? Json::object() : component;
}

}  // namespace

std::vector<ComponentChange> difference(const Document& from, const Document& to) {
  const Json old = from.text.empty() ? Json() : Json::parse(from.text);
  const Json next = to.text.empty() ? Json() : Json::parse(to.text);
  std::vector<ComponentChange> changes;
  for (const topology::Change& change : topology::diff(from.topology, to.topology)) {
    if (change.action == topology::Change::Action::kKept) continue;
    changes.push_back({change.path(), std::string(topology::name_of(change.action))});
    compare(written(old, change), written(next, change), "", changes.back().edits);
  }
  return changes;
}

std::vector<std::string> describe_difference(const std::vector<ComponentChange>& changes) {
  std::vector<std::string> lines;
  for (const ComponentChange& change : changes) {
    lines.push_back(fmt::format("{}: {}", change.component, change.action));
    for (const Edit& edit : change.edits) {
      if (!edit.from.is_null()) lines.push_back(fmt::format("  - {}: {}", edit.path, edit.from.dump()));
      if (!edit.to.is_null()) lines.push_back(fmt::format("  + {}: {}", edit.path, edit.to.dump()));
    }
  }
  if (lines.empty()) lines.emplace_back("no component changes");
  return lines;
}

std::string summarise_difference(const std::vector<ComponentChange>& changes) {
  constexpr size_t kMaxNamed = 4;
  if (changes.size() > kMaxNamed) return fmt::format("{} components change", changes.size());
  std::vector<std::string> parts;
  parts.reserve(changes.size());
  for (const ComponentChange& change : changes) parts.push_back(change.action + " " + change.component);
  return parts.empty() ? "no component changes" : join(parts, ", ");
}

}  // namespace rollway::model
