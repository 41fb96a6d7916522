#pragma once

#include <string_view>

#include "shared/event/field_path.h"

// Finds values by their names in text that could not be parsed, such as JSON that is cut short.
namespace rollway::interceptors {

// `key=value`, `key: value` or `"key": value`, without the quotes.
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
