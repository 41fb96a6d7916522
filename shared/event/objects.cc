#include "shared/event/objects.h"

#include <algorithm>
#include <numeric>
#include <vector>

namespace rollway {
namespace {

// Folds each member into the first with its key, and returns how many are left.
size_t fold_few(std::span<Member> members, auto combine) {
  size_t count = 0;
  for (const Member& member : members) {
    size_t first = 0;
    while (first < count && members[first].key != member.key) ++first;
    if (first == count) {
      members[count++] = member;
    } else {
      members[first].value = combine(members[first].value, member.value);
    }
  }
  return count;
}

size_t fold_many(std::span<Member> members, auto combine) {
  std::vector<size_t> order(members.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(),
                   [members](size_t a, size_t b) { return members[a].key < members[b].key; });
  std::vector<bool> is_repeat(members.size());
  size_t first = order[0];
  for (const size_t index : std::span(order).subspan(1)) {
    is_repeat[index] = members[index].key == members[first].key;
    if (!is_repeat[index]) first = index;
    if (is_repeat[index]) members[first].value = combine(members[first].value, members[index].value);
  }
  size_t count = 0;
  for (size_t i = 0; i < members.size(); ++i) {
    if (!is_repeat[i]) members[count++] = members[i];
  }
  return count;
}

Value fold(std::span<const Member> some, std::span<const Member> more, Arena& arena, auto combine) {
  constexpr size_t kFew = 96;
  const size_t size = some.size() + more.size();
  const std::span members(arena.allocate_array<Member>(size), size);
  std::copy(more.begin(), more.end(), std::copy(some.begin(), some.end(), members.begin()));
  return Value::of_object(
      members.first(size <= kFew ? fold_few(members, combine) : fold_many(members, combine)));
}

}  // namespace

Value list_of(std::span<const Value> items, Arena& arena) {
  auto* copy = arena.allocate_array<Value>(items.size());
  return Value::of_list({copy, std::copy(items.begin(), items.end(), copy)});
}

Value object_of(std::span<const Member> members, Arena& arena) {
  return fold(members, {}, arena, [](Value, Value later) { return later; });
}

Value merge_objects(Value base, Value over, bool base_wins, Arena& arena) {
  if (!base.is_object() || !over.is_object()) return base_wins ? base : over;
  if (base.members().empty()) return over;
  return fold(base.members(), over.members(), arena,
              [&](Value first, Value later) { return merge_objects(first, later, base_wins, arena); });
}

}  // namespace rollway
