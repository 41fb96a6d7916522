#pragma once

#include <algorithm>
#include <optional>

#include "shared/event/field_path.h"

namespace rollway::interceptors {

// `value` with each scalar in it, at any depth, put through `change`, which gives an optional<Value>.
// What does not change is shared and not copied. Gives nullopt as soon as `change` does.
template <typename Change>
std::optional<Value> rewrite_scalars(Value value, Arena& arena, const Change& change) {
  if (value.is_scalar()) return change(value);
  Value* items = nullptr;
  Member* members = nullptr;
  const size_t count = value.items().size() + value.members().size();
  for (size_t i = 0; i < count; ++i) {
    const Value old = value.is_list() ? value.items()[i] : value.members()[i].value;
    const std::optional<Value> changed = rewrite_scalars(old, arena, change);
    if (!changed) return std::nullopt;
    if (changed->same_as(old)) continue;
    if (value.is_list()) {
      if (items == nullptr) std::ranges::copy(value.items(), items = arena.allocate_array<Value>(count));
      items[i] = *changed;
    } else {
      if (members == nullptr)
        std::ranges::copy(value.members(), members = arena.allocate_array<Member>(count));
      members[i].value = *changed;
    }
  }
  if (items != nullptr) return Value::of_list({items, count});
  return members != nullptr ? Value::of_object({members, count}) : value;
}

void for_each_scalar(Value value, const auto& visit) {
  if (value.is_scalar()) visit(value);
  for (const Value& item : value.items()) for_each_scalar(item, visit);
  for (const Member& member : value.members()) for_each_scalar(member.value, visit);
}

// `key=value`, `key: value` or `"key": value`, without the quotes, in text that could not be parsed.
struct NamedValue {
  std::string_view key;
  std::string_view value;
  // Whether the key was in double quotes.
  bool is_json;
};

// `text` with each such value put through `change`. An object or a list is passed whole first, and
// then, if that changes nothing, value by value. The result views `text` or `arena`.
std::string_view rewrite_named_values(std::string_view text, Arena& arena,
                                      FunctionRef<std::string_view(const NamedValue&)> change);

// Whether the path names a value with this key, in some object.
bool ends_in(const FieldPath& path, std::string_view key);

}  // namespace rollway::interceptors
