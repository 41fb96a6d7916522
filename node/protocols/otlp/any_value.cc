#include "node/protocols/otlp/any_value.h"

#include <cmath>
#include <limits>

#include "shared/crypto/encoding.h"
#include "shared/event/objects.h"

namespace rollway::protocols::otlp {
namespace {

constexpr std::string_view kBytes = "@bytes";
constexpr std::string_view kDouble = "@double";
constexpr std::string_view kMap = "@map";

Value tagged(std::string_view tag, Value value, Arena& arena) { return Value().with(tag, value, arena); }

std::string_view only_key(Value object) {
  return object.members().size() == 1 ? object.members()[0].key : "";
}

}  // namespace

Value double_value(double number, Arena& arena) {
  if (std::isnan(number)) return tagged(kDouble, Value::of_text("NaN"), arena);
  if (std::isinf(number))
    return tagged(kDouble, Value::of_text(number > 0 ? "Infinity" : "-Infinity"), arena);
  std::string digits = fmt::format("{}", number);
  if (digits.find_first_of(".e") == std::string::npos) digits += ".0";
  return Value::of_number(arena.copy(digits));
}

Value bytes_value(std::string_view bytes, Arena& arena) {
  return tagged(kBytes, Value::of_text(arena.copy(crypto::to_base64(bytes))), arena);
}

Value map_value(std::span<const Member> members, Arena& arena) {
  const Value map = object_of(members, arena);
  const std::string_view key = only_key(map);
  return key == kBytes || key == kDouble || key == kMap ? tagged(kMap, map, arena) : map;
}

ObjectMeaning meaning_of(Value object) {
  const std::string_view key = only_key(object);
  if (!key.starts_with('@')) return {.map = object};
  const Value inner = object.members()[0].value;
  if (key == kBytes && inner.is_text()) return {.bytes = crypto::from_base64(inner.text()), .map = object};
  if (key == kDouble) return {.number = parse_non_finite(inner.text()), .map = object};
  return {.map = key == kMap && inner.is_object() ? inner : object};
}

std::optional<double> parse_non_finite(std::string_view text) {
  using Limits = std::numeric_limits<double>;
  if (text == "NaN") return Limits::quiet_NaN();
  if (text == "Infinity") return Limits::infinity();
  if (text == "-Infinity") return -Limits::infinity();
  return std::nullopt;
}

}  // namespace rollway::protocols::otlp
