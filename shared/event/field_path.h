#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "shared/event/value.h"

namespace rollway {

// Addresses a field: `host.name` is nested, and `a\.b` is one key with a dot in it.
class FieldPath {
 public:
  // Throws Error for an empty key, or over 32 of them.
  explicit FieldPath(std::string_view text);

  const std::string& text() const { return text_; }
  const std::vector<std::string>& keys() const { return keys_; }

  // The field's value, or nullptr.
  const Value* get(const Value& fields) const;

  // `fields` with this one set; whatever stood in its way becomes an object. The result views this
  // path's keys, so the batch must pin the path's owner, or use set_copy().
  Value set(Value fields, Value value, Arena& arena) const;
  Value set_copy(Value fields, Value value, Arena& arena) const;

  // `fields` without this one, and without the objects that its removal leaves empty.
  Value remove(Value fields, Arena& arena) const;

 private:
  std::string text_;
  std::vector<std::string> keys_;
};

}  // namespace rollway
