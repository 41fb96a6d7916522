// Functions that are named after the type that they give.

#include <cmath>

#include "shared/base/digits.h"
#include "shared/expression/function.h"
#include "shared/expression/output.h"
#include "shared/json/escape.h"

namespace rollway::expression {
namespace {

using namespace types;

Datum out_of_range() { return Datum::failure("the number is out of range for its new type"); }

// Text as the whole number that it spells. Any other argument stays as it is.
Datum whole_number_of(const Call& call) {
  if (!call[0].is(kString)) return call[0];
  if (!call.evaluation.charge_bytes(call[0].size())) return Evaluation::too_costly();
  const Datum number = read_number(call.text(0));
  if (number.is(kInt | kUint)) return number;
  return Datum::failure(number.is(kDouble) ? "the text is not a 64-bit whole number; write int(double(text))"
                                           : "the text is not a number");
}

Datum to_int(const Call& call) {
  const Datum value = whole_number_of(call);
  if (!value.is_value()) return value;
  if (value.is(kDouble))
    return std::abs(value.real()) < 0x1p63 ? Datum::of_int(static_cast<int64_t>(value.real()))
                                           : out_of_range();
  return value.is(kUint) && value.integer() < 0 ? out_of_range() : Datum::of_int(value.integer());
}

Datum to_uint(const Call& call) {
  const Datum value = whole_number_of(call);
  if (!value.is_value()) return value;
  if (value.is(kDouble)) {
    const bool fits = value.real() >= 0 && value.real() < 0x1p64;
    return fits ? Datum::of_uint(static_cast<uint64_t>(value.real())) : out_of_range();
  }
  return value.is(kInt) && value.integer() < 0 ? out_of_range() : Datum::of_uint(value.natural());
}

Datum to_double(const Call& call) {
  if (call[0].is(kNumber)) return Datum::of_double(as_double(call[0]));
  std::string_view text = call.text(0);
  if (const Datum number = read_short_number(text); number.is(kNumber))
    return Datum::of_double(as_double(number));
  if (!call.evaluation.charge_bytes(text.size())) return Evaluation::too_costly();
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  const std::optional<double> number = parse_number<double>(text);
  return number ? Datum::of_double(*number) : Datum::failure("the text is not a number");
}

Datum to_bool(const Call& call) {
  if (call[0].is(kBool)) return call[0];
  for (const char* word : {"true", "True", "TRUE", "t", "T", "1"}) {
    if (call.text(0) == word) return Datum::of_bool(true);
  }
  for (const char* word : {"false", "False", "FALSE", "f", "F", "0"}) {
    if (call.text(0) == word) return Datum::of_bool(false);
  }
  return Datum::failure("the text is not true or false");
}

Datum to_string(const Call& call) {
  if (call[0].is(kString | kDigits)) return Datum::of_string(call.text(0));
  TextBuffer buffer;
  return call.evaluation.copy(Kind::kString, text_of(call[0], buffer));
}

Datum bytes_to_string(const Call& call) {
  return valid_utf8_size(call.text(0)) == call[0].size() ? Datum::of_string(call.text(0))
                                                         : Datum::failure("the bytes are not UTF-8");
}

constexpr Kinds kPrintable = (kAny | kDigits) & ~(kNull | kBytes | kList | kMap);

constexpr auto kFunctions = std::to_array<Function>({
    {"int", kLightGlobal, {kNumber | kString | kTimestamp}, kInt, to_int},
    {"uint", kLightGlobal, {kNumber | kString}, kUint, to_uint},
    {"double", kLightGlobal, {kNumber | kString | kDigits}, kDouble, to_double},
    {"bool", kLightGlobal, {kBool | kString}, kBool, to_bool},
    {"string", kLightGlobal, {kPrintable}, kString, to_string},
    {"string", kGlobal, {kBytes}, kString, bytes_to_string},
    {"bytes",
     kLightGlobal,
     {kText},
     kBytes,
     [](const Call& call) { return Datum::of_text(Kind::kBytes, call.text(0)); }},
    {"dyn", kLightGlobal, {kAny | kDigits}, kAny, [](const Call& call) { return call[0]; }},
    {"type", kLightGlobal, {kAny}, kType, [](const Call& call) { return Datum::of_type(call[0].kind()); }},
});

}  // namespace

std::span<const Function> conversion_functions() { return kFunctions; }

}  // namespace rollway::expression
