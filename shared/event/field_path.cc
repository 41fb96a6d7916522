#include "shared/event/field_path.h"

#include "shared/base/error.h"
#include "shared/base/text.h"

namespace rollway {
namespace {

using Keys = std::span<const std::string>;

constexpr size_t kMostKeys = 32;

Value set_below(Value object, Keys keys, bool copy_keys, Value value, Arena& arena) {
  if (keys.size() > 1) {
    const Value* child = object.find(keys[0]);
    value = set_below(child != nullptr ? *child : Value(), keys.subspan(1), copy_keys, value, arena);
  }
  return object.with(copy_keys ? arena.copy(keys[0]) : keys[0], value, arena);
}

Value remove_below(Value object, Keys keys, Arena& arena) {
  if (keys.size() == 1) return object.without(keys[0], arena);
  for (const Member& member : object.members()) {
    if (member.key != keys[0]) continue;
    const Value child = remove_below(member.value, keys.subspan(1), arena);
    if (child.same_as(member.value)) break;
    return child.members().empty() ? object.without(member.key, arena)
                                   : object.with(member.key, child, arena);
  }
  return object;
}

}  // namespace

FieldPath::FieldPath(std::string_view text) : text_(text), keys_(1) {
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '.') {
      keys_.emplace_back();
      continue;
    }
    if (text[i] == '\\' && i + 1 < text.size() && (text[i + 1] == '.' || text[i + 1] == '\\')) ++i;
    keys_.back() += text[i];
  }
  if (keys_.size() > kMostKeys) throw Error("the field {} is nested over {} deep", quote(text), kMostKeys);
  for (const std::string& key : keys_) {
    if (key.empty()) {
      throw Error(R"(the field {} has an empty name in it; write a dot that is part of a name as \\.)",
                  quote(text));
    }
  }
}

const Value* FieldPath::get(const Value& fields) const {
  const Value* value = &fields;
  for (const std::string& key : keys_) {
    value = value->find(key);
    if (value == nullptr) break;
  }
  return value;
}

Value FieldPath::set(Value fields, Value value, Arena& arena) const {
  return set_below(fields, keys_, false, value, arena);
}

Value FieldPath::set_copy(Value fields, Value value, Arena& arena) const {
  return set_below(fields, keys_, true, value, arena);
}

Value FieldPath::remove(Value fields, Arena& arena) const { return remove_below(fields, keys_, arena); }

}  // namespace rollway
