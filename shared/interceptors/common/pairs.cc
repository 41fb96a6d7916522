#include "shared/interceptors/common/pairs.h"

#include <algorithm>
#include <vector>

#include "shared/event/objects.h"

namespace rollway::interceptors {

Value object_of_pairs(std::span<const Member> pairs, Arena& arena) {
  const Value object = object_of(pairs, arena);
  if (object.members().size() == pairs.size()) return object;
  // Sorted by key, the values of each are neighbours.
  std::vector<const Member*> sorted(pairs.size());
  std::ranges::transform(pairs, sorted.begin(), [](const Member& pair) { return &pair; });
  std::ranges::stable_sort(sorted, {}, &Member::key);
  for (Member& member : std::span(const_cast<Member*>(object.members().data()), object.members().size())) {
    const auto all = std::ranges::equal_range(sorted, member.key, {}, &Member::key);
    if (all.size() == 1) continue;
    auto* items = arena.allocate_array<Value>(all.size());
    member.value = Value::of_list({items, std::ranges::transform(all, items, &Member::value).out});
  }
  return object;
}

}  // namespace rollway::interceptors
