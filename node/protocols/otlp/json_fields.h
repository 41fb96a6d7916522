#pragma once

#include <span>
#include <string_view>

#include "shared/base/digits.h"
#include "shared/base/error.h"
#include "shared/event/value.h"

namespace rollway::protocols::otlp {

// The fields of one message in Protobuf's JSON form, by their camelCase names. Their snake_case names are
// read too: ignored as unknown, they would lose a sender's logs behind a 200. A field that is missing or null
// has its default. One of the wrong type throws Error.
class JsonFields {
 public:
  // `name` says what holds the message, for an error.
  JsonFields(Value message, std::string_view name);

  // Null if it is missing.
  Value find(std::string_view name) const;
  JsonFields message(std::string_view name) const { return {find(name), name}; }
  std::span<const Value> list(std::string_view name) const;
  std::string_view text(std::string_view name) const;

  // Written as a number or as a string.
  template <typename Integer>
  Integer integer(std::string_view name) const {
    const Value value = find(name);
    if (value.is_null()) return 0;
    const std::optional<Integer> number = parse_number<Integer>(without_exponent(value.text()));
    if (!number) throw wrong_type(name, "a whole number in the range of its type");
    return *number;
  }

  static Error wrong_type(std::string_view name, std::string_view expected) {
    return {R"("{}" is not {})", name, expected};
  }

 private:
  // Plain digits for a whole number such as 1.7e+18, which JavaScript and jq write. Other text is unchanged.
  static std::string without_exponent(std::string_view text);

  Value message_;
};

}  // namespace rollway::protocols::otlp
