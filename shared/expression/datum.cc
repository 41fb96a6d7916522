#include "shared/expression/datum.h"

#include <array>
#include <cmath>

#include "shared/base/digits.h"

namespace rollway::expression {

std::string_view name_of(Kind kind) {
  static constexpr std::array kNames{"null_type", "bool",   "int",      "uint", "double",
                                     "string",    "bytes",  "list",     "map",  "timestamp",
                                     "duration",  "net.IP", "net.CIDR", "type"};
  return kNames.at(static_cast<size_t>(kind));
}

Datum Datum::of_other(const Value& value) {
  if (value.is_null()) return null();
  if (value.is_scalar()) return of_bool(value.text() == "true");
  Datum view = value.is_list() ? Datum(Kind::kList, value.items().data(), value.items().size())
                               : Datum(Kind::kMap, value.members().data(), value.members().size());
  view.shape_ |= kViewBit;
  return view;
}

Value Datum::viewed() const {
  return kind() == Kind::kList ? Value::of_list({static_cast<const Value*>(payload_.data), size()})
                               : Value::of_object({static_cast<const Member*>(payload_.data), size()});
}

Datum Datum::item(size_t index) const {
  const bool is_list = kind() == Kind::kList;
  if (!is_view()) return static_cast<const Datum*>(payload_.data)[is_list ? index : 2 * index + 1];
  return of_value(is_list ? viewed().items()[index] : viewed().members()[index].value);
}

Datum Datum::key(size_t index) const {
  return is_view() ? of_string(viewed().members()[index].key)
                   : static_cast<const Datum*>(payload_.data)[2 * index];
}

// Both operands of the division are exact, so its result is correctly rounded.
Datum read_fraction(int64_t whole, std::string_view fraction) {
  int64_t digits = whole;
  int64_t scale = 1;
  for (const char c : fraction) {
    const unsigned digit = static_cast<unsigned char>(c) - '0';
    if (digit > 9) return Datum::null();
    digits = 10 * digits + digit;
    scale *= 10;
  }
  return fraction.empty() ? Datum::null()
                          : Datum::of_double(static_cast<double>(digits) / static_cast<double>(scale));
}

Datum read_number(std::string_view text) {
  if (const Datum number = read_short_number(text); number.kind() != Kind::kNull) return number;
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  if (text.find('.') == std::string_view::npos) {
    if (const auto number = parse_number<int64_t>(text)) return Datum::of_int(*number);
    if (const auto number = parse_number<uint64_t>(text)) return Datum::of_uint(*number);
  }
  const auto number = parse_number<double>(text);
  return number && std::isfinite(*number) ? Datum::of_double(*number) : Datum::null();
}

}  // namespace rollway::expression
