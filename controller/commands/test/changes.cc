#include "controller/commands/test/changes.h"

#include <map>

#include "shared/interceptors/common/field_ref.h"

namespace rollway::commands {
namespace {

using interceptors::escape_key;

bool has_members(const Json* json) { return json != nullptr && !json->members().empty(); }

void compare(const std::string& path, const Json* before, const Json* after,
             std::vector<FieldChange>& changes) {
  const auto may_nest = [](const Json* json) { return json == nullptr || json->is_object(); };
  if (!may_nest(before) || !may_nest(after) || (!has_members(before) && !has_members(after))) {
    if (before == nullptr || after == nullptr || *before != *after) changes.push_back({path, before, after});
    return;
  }
  static const Json none;
  const std::string prefix = path.empty() ? "" : path + ".";
  std::map<std::string_view, const Json*> earlier;
  for (const JsonMember& member : (before != nullptr ? *before : none).members())
    earlier[member.key] = &member.value;
  for (const JsonMember& member : (after != nullptr ? *after : none).members()) {
    const auto old = earlier.extract(member.key);
    compare(prefix + escape_key(member.key), old ? old.mapped() : nullptr, &member.value, changes);
  }
  for (const auto& [key, value] : earlier) compare(prefix + escape_key(key), value, nullptr, changes);
}

}  // namespace

std::vector<FieldChange> changes_between(const Json& before, const Json& after) {
  std::vector<FieldChange> changes;
  compare("", &before, &after, changes);
  return changes;
}

}  // namespace rollway::commands
