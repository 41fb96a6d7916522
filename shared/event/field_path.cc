#include "shared/event/field_path.h"

#include <algorithm>

#include "shared/base/digits.h"
#include "shared/base/error.h"
#include "shared/base/text.h"

namespace rollway {
namespace {

constexpr size_t kMaxKeys = 32;
constexpr char kWildcard = '\0';

// The length of the `[3]`, `[*]` or `[]` that starts `text` and ends a key, or 0.
size_t index_length(std::string_view text) {
  const size_t close = text.starts_with('[') ? text.find(']') : std::string_view::npos;
  if (close == std::string_view::npos) return 0;
  const std::string_view inside = text.substr(1, close - 1);
  const std::string_view rest = text.substr(close + 1);
  if (!rest.empty() && rest[0] != '.' && rest[0] != '[') return 0;
  if (inside.starts_with('-') && parse_number<size_t>(inside.substr(1)))
    throw Error("the index {} is negative; items count from [0]", quote(inside));
  return inside.empty() || inside == "*" || parse_number<size_t>(inside) ? close + 1 : 0;
}

bool matches_glob(std::string_view pattern, std::string_view text) {
  size_t at = 0;
  size_t wildcard = std::string_view::npos;
  size_t resume = 0;
  for (size_t i = 0; i < text.size();) {
    if (at < pattern.size() && pattern[at] == kWildcard) {
      wildcard = at++;
      resume = i;
    } else if (at < pattern.size() && pattern[at] == text[i]) {
      ++at, ++i;
    } else if (wildcard != std::string_view::npos) {
      at = wildcard + 1;
      i = ++resume;
    } else {
      return false;
    }
  }
  return pattern.find_first_not_of(kWildcard, at) == std::string_view::npos;
}

Value& value_in(Value& item) { return item; }
Value& value_in(Member& member) { return member.value; }

// Puts each item or member through `change`, and copies them only once one changes or is removed.
template <typename Entry>
std::span<const Entry> rewrite_entries(std::span<const Entry> entries, Arena& arena, const auto& change) {
  Entry* copy = nullptr;
  Entry* end = nullptr;
  for (size_t i = 0; i < entries.size(); ++i) {
    Entry entry = entries[i];
    const std::optional<Value> value = change(i);
    if (copy == nullptr) {
      if (value && value->same_as(value_in(entry))) continue;
      copy = arena.allocate_array<Entry>(entries.size());
      end = std::copy_n(entries.begin(), i, copy);
    }
    if (!value) continue;
    value_in(entry) = *value;
    *end++ = entry;
  }
  return copy == nullptr ? entries : std::span<const Entry>(copy, end);
}

}  // namespace

struct FieldPath::Assignment {
  Value value;
  bool copies_keys;
  Arena& arena;
};

FieldPath::FieldPath(std::string_view text) : text_(text) {
  std::string key;
  bool follows_index = false;
  const auto end_key = [&] {
    if (key.empty() && !follows_index) {
      throw Error(R"(the field {} has an empty name in it; write a dot that is part of a name as \\.)",
                  quote(text));
    }
    if (!key.empty()) add_step(key, false);
    key.clear();
  };
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '.') {
      end_key();
      follows_index = false;
    } else if (const size_t length = key.empty() && !follows_index ? 0 : index_length(text.substr(i))) {
      end_key();
      add_step(text.substr(i, length), true);
      follows_index = true;
      i += length - 1;
    } else if (text[i] == '\\' && i + 1 < text.size() && text.find_first_of(R"(.\[*)", i + 1) == i + 1) {
      key += text[++i];
    } else {
      key += text[i] == '*' ? kWildcard : text[i];
    }
  }
  end_key();
  if (keys_.size() > kMaxKeys) throw Error("the field {} is nested over {} deep", quote(text), kMaxKeys);
}

void FieldPath::add_step(std::string_view pattern, bool is_bracketed) {
  if (!is_bracketed && !steps_.empty()) joined_ += '.', pattern_ += '.';
  std::string& key = keys_.emplace_back(pattern);
  std::ranges::replace(key, kWildcard, '*');
  steps_.push_back({joined_.size(), joined_.size() + key.size(), is_bracketed,
                    parse_number<size_t>(is_bracketed ? pattern.substr(1, pattern.size() - 2) : pattern)});
  joined_ += key;
  pattern_ += pattern;
  has_wildcard_ = has_wildcard_ || key != pattern;
  is_simple_ = steps_.size() == 1 && !has_wildcard_;
}

FieldPath FieldPath::part(size_t first, size_t end) const {
  FieldPath path;
  for (const Step& step : std::span(steps_).subspan(first, end - first))
    path.add_step(std::string_view(pattern_).substr(step.start, step.end - step.start), step.is_bracketed);
  path.text_ = path.joined_;
  return path;
}

size_t FieldPath::after_literal_key(size_t step, std::string_view key) const {
  const size_t start = steps_[step].start;
  for (size_t last = step; last < steps_.size(); ++last) {
    if (steps_[last].end - start == key.size())
      return std::string_view(joined_).substr(start, key.size()) == key ? last + 1 : 0;
  }
  return 0;
}

size_t FieldPath::after_key(size_t step, std::string_view key, bool with_children) const {
  if (steps_[step].is_bracketed) return 0;
  const size_t start = steps_[step].start;
  const std::string_view rest = std::string_view(pattern_).substr(start);
  if (!has_wildcard_) {
    const bool is_child =
        with_children && key.size() > rest.size() && key[rest.size()] == '.' && key.starts_with(rest);
    return is_child ? steps_.size() : after_literal_key(step, key);
  }
  // Only its own name reaches what Rollway keeps for itself.
  if (step == 0 && key == "@metadata" && keys_[0] != key) return 0;
  for (size_t next = steps_.size(); next > step; --next) {
    if (matches_glob(rest.substr(0, steps_[next - 1].end - start), key)) return next;
  }
  return 0;
}

bool FieldPath::selects(size_t step, size_t index) const {
  return steps_[step].index ? *steps_[step].index == index : steps_[step].is_bracketed;
}

bool FieldPath::visit(const Value& value, size_t step, bool& is_plural,
                      FunctionRef<bool(const Value&)> test) const {
  if (step == steps_.size()) return test(value);
  const std::span<const Value> items = value.items();
  if (!items.empty() && !steps_[step].index) is_plural = true;
  for (size_t i = 0; i < items.size(); ++i) {
    if (selects(step, i) && visit(items[i], step + 1, is_plural, test)) return true;
    if (!is_index(step) && visit(items[i], step, is_plural, test)) return true;
  }
  bool has_dotted_key = false;
  for (const Member& member : value.members()) {
    const size_t next = after_key(step, member.key);
    if (next == step + 1 && visit(member.value, next, is_plural, test)) return true;
    if (next > step + 1) has_dotted_key = true;
  }
  if (!has_dotted_key) return false;
  return std::ranges::any_of(value.members(), [&](const Member& member) {
    const size_t next = after_key(step, member.key);
    return next > step + 1 && visit(member.value, next, is_plural, test);
  });
}

bool FieldPath::any_of(const Value& fields, FunctionRef<bool(const Value&)> test) const {
  if (is_simple_) {
    const Value* value = fields.find(keys_[0]);
    return value != nullptr && test(*value);
  }
  bool is_plural = false;
  return visit(fields, 0, is_plural, test);
}

bool FieldPath::exists(const Value& value, size_t step) const {
  bool is_plural = false;
  return visit(value, step, is_plural, [](const Value&) { return true; });
}

const Value* FieldPath::get_first(const Value& fields) const {
  const Value* first = nullptr;
  any_of(fields, [&first](const Value& value) {
    first = &value;
    return true;
  });
  return first;
}

std::optional<Value> FieldPath::collect(const Value& fields, Arena& arena) const {
  bool is_plural = has_wildcard_;
  size_t count = 0;
  Value first;
  visit(fields, 0, is_plural, [&](const Value& value) {
    if (count++ == 0) first = value;
    return false;
  });
  if (count == 0) return std::nullopt;
  if (!is_plural) return first;
  auto* const items = arena.allocate_array<Value>(count);
  Value* end = items;
  any_of(fields, [&end](const Value& value) {
    *end++ = value;
    return false;
  });
  return Value::of_list({items, count});
}

Value FieldPath::set_below(Value parent, size_t step, const Assignment& assignment) const {
  if (step == steps_.size()) return assignment.value;
  Arena& arena = assignment.arena;
  const std::span<const Value> items = parent.items();
  const bool is_selection = is_index(step) || steps_[step].index.value_or(items.size()) < items.size();
  if (!items.empty() && (is_selection || std::ranges::any_of(items, &Value::is_object))) {
    return Value::of_list(rewrite_entries(items, arena, [&](size_t i) {
      if (is_selection) return selects(step, i) ? set_below(items[i], step + 1, assignment) : items[i];
      return items[i].is_object() ? set_below(items[i], step, assignment) : items[i];
    }));
  }

  bool is_set = false;
  for (const Member& member : step + 1 < steps_.size() ? parent.members() : std::span<const Member>()) {
    const size_t next = after_literal_key(step, member.key);
    if (next <= step + 1 || !exists(member.value, next)) continue;
    parent = parent.with(member.key, set_below(member.value, next, assignment), arena);
    is_set = true;
  }
  const Value* found = parent.find(keys_[step]);
  if (is_set && (found == nullptr || !exists(*found, step + 1))) return parent;

  // An index makes no list. Without such an item, it is part of the key.
  size_t next = step + 1;
  for (const Value* list = found; next < steps_.size() && is_index(next); ++next) {
    const size_t index = steps_[next].index.value_or(0);
    list = list != nullptr && index < list->items().size() ? &list->items()[index] : nullptr;
    if (list != nullptr) continue;
    while (next < steps_.size() && is_index(next)) ++next;
    const size_t start = steps_[step].start;
    const std::string_view key = std::string_view(joined_).substr(start, steps_[next - 1].end - start);
    const Value* child = parent.find(key);
    const Value value = set_below(child != nullptr ? *child : Value(), next, assignment);
    return parent.with(arena.copy(key), value, arena);
  }
  const Value value = set_below(found != nullptr ? *found : Value(), step + 1, assignment);
  return parent.with(assignment.copies_keys ? arena.copy(keys_[step]) : keys_[step], value, arena);
}

Value FieldPath::set(Value fields, Value value, Arena& arena) const {
  return is_simple_ ? fields.with(keys_[0], value, arena) : set_below(fields, 0, {value, false, arena});
}

Value FieldPath::set_copy(Value fields, Value value, Arena& arena) const {
  return set_below(fields, 0, {value, true, arena});
}

std::optional<Value> FieldPath::rewrite_below(Value value, size_t step, Arena& arena, Change change,
                                              bool with_children) const {
  if (step == steps_.size()) return change(value);
  if (const std::span<const Value> items = value.items(); !items.empty()) {
    return Value::of_list(rewrite_entries(items, arena, [&](size_t i) -> std::optional<Value> {
      const bool is_selected = selects(step, i);
      if (!is_selected && is_index(step)) return items[i];
      const auto item = rewrite_below(items[i], is_selected ? step + 1 : step, arena, change, with_children);
      return item || (is_selected && step + 1 == steps_.size()) ? item : Value::of_object();
    }));
  }
  const std::span<const Member> members = value.members();
  if (members.empty()) return value;
  const auto result = rewrite_entries(members, arena, [&](size_t i) -> std::optional<Value> {
    const size_t next = after_key(step, members[i].key, with_children);
    return next == 0 ? members[i].value : rewrite_below(members[i].value, next, arena, change, with_children);
  });
  return result.empty() ? std::nullopt : std::optional(Value::of_object(result));
}

Value FieldPath::rewrite(Value fields, Arena& arena, Change change, bool with_children) const {
  return rewrite_below(fields, 0, arena, change, with_children).value_or(Value::of_object());
}

Value FieldPath::remove(Value fields, Arena& arena) const {
  if (is_simple_) return fields.without(keys_[0], arena);
  return rewrite(fields, arena, [](Value) { return std::optional<Value>(); });
}

}  // namespace rollway
