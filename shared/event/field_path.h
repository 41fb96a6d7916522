#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "shared/event/function_ref.h"
#include "shared/event/value.h"

namespace rollway {

// Names fields. `host.name` is `name` in `host`, and also the key "host.name"; `a\.b` is only the latter.
// A path reaches through lists: `items.card` is in every item, and `items[0].card` in the first. A `*` in
// a key stands for any text. So one path may name several values.
class FieldPath {
 public:
  // Gives a value's replacement, or nullopt to remove it.
  using Change = FunctionRef<std::optional<Value>(Value)>;

  // Throws Error for an empty key, or over 32 of them.
  explicit FieldPath(std::string_view text);

  const std::string& text() const { return text_; }
  // An index is a key of its own, with its brackets.
  const std::vector<std::string>& keys() const { return keys_; }
  // The path of the keys from `first` up to `end`. The first is not an index.
  FieldPath part(size_t first, size_t end) const;
  bool is_index(size_t step) const { return steps_[step].is_bracketed; }

  // The first value that it names, or nullptr. The nested form comes before a dotted key.
  const Value* get(const Value& fields) const {
    return is_simple_ ? fields.find(keys_[0]) : get_first(fields);
  }
  // Whether `test` holds for any value that it names. Stops at the first.
  bool any_of(const Value& fields, FunctionRef<bool(const Value&)> test) const;
  // As get(), but where it passes through a list or a `*`, a list of all the values.
  std::optional<Value> collect(const Value& fields, Arena& arena) const;

  // `fields` with this one set: wherever it is, in each object of a list, or else nested. Whatever stood in
  // its way becomes an object. The result views this path's keys, so the batch must pin the path's owner,
  // or use set_copy().
  Value set(Value fields, Value value, Arena& arena) const;
  Value set_copy(Value fields, Value value, Arena& arena) const;

  // `fields` with each named value put through `change`. An object that a removal leaves empty goes too,
  // unless it is an item of a list. With `with_children`, `a` also names a key such as "a.b".
  Value rewrite(Value fields, Arena& arena, Change change, bool with_children = false) const;
  Value remove(Value fields, Arena& arena) const;

  // For walking many paths at once: the step that follows `step` in a member, or 0 if the path does not
  // lead there. keys().size() means that the member is named.
  size_t after_key(size_t step, std::string_view key, bool with_children = false) const;
  // Whether `step` selects this item. A step that is not an index also applies inside every item.
  bool selects(size_t step, size_t index) const;

 private:
  struct Step {
    // Its place in `joined_`.
    size_t start;
    size_t end;
    bool is_bracketed;
    // Of `[3]` or `.3`; none for `[*]` and other keys.
    std::optional<size_t> index;
  };
  struct Assignment;

  FieldPath() = default;
  void add_step(std::string_view pattern, bool is_bracketed);
  size_t after_literal_key(size_t step, std::string_view key) const;
  const Value* get_first(const Value& fields) const;
  bool visit(const Value& value, size_t step, bool& is_plural, FunctionRef<bool(const Value&)> test) const;
  bool exists(const Value& value, size_t step) const;
  Value set_below(Value parent, size_t step, const Assignment& assignment) const;
  std::optional<Value> rewrite_below(Value value, size_t step, Arena& arena, Change change,
                                     bool with_children) const;

  std::string text_;
  std::vector<std::string> keys_;
  std::vector<Step> steps_;
  // The path as one dotted key, without escapes; and the same with a NUL for each wildcard.
  std::string joined_;
  std::string pattern_;
  bool has_wildcard_ = false;
  // One key, without a wildcard.
  bool is_simple_ = false;
};

}  // namespace rollway
