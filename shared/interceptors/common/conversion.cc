#include "shared/interceptors/common/conversion.h"

#include <strings.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "shared/base/digits.h"
#include "shared/base/text.h"

namespace rollway::interceptors {
namespace {

using enum Conversion;

bool is_digits(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, [](char c) { return c >= '0' && c <= '9'; });
}

// Works on the digits, so that a number of any length stays exact.
std::optional<Value> as_decimal(std::string_view text, bool keep_fraction, Arena& arena) {
  const bool is_negative = text.starts_with('-');
  std::string_view digits = text.substr(is_negative ? 1 : 0);
  const size_t point = digits.find('.');
  if (!is_digits(digits.substr(0, point))) return std::nullopt;
  if (point != std::string_view::npos && !is_digits(digits.substr(point + 1))) return std::nullopt;
  if (!keep_fraction) digits = digits.substr(0, point);
  while (digits.size() > 1 && digits[0] == '0' && digits[1] != '.') digits.remove_prefix(1);
  if (!is_negative || digits == "0") return Value::of_number(digits);
  if (digits.data() == text.data() + 1) return Value::of_number(text.substr(0, digits.size() + 1));
  char* copy = arena.allocate(digits.size() + 1);
  *copy = '-';
  return Value::of_number({copy, std::copy(digits.begin(), digits.end(), copy + 1)});
}

std::optional<Value> as_hexadecimal(std::string_view text, Arena& arena) {
  const bool is_negative = text.starts_with('-');
  text.remove_prefix(is_negative ? 1 : 0);
  if (!text.starts_with("0x") && !text.starts_with("0X")) return std::nullopt;
  const std::optional<uint64_t> number = parse_number<uint64_t>(text.substr(2), 16);
  if (!number) return std::nullopt;
  std::array<char, 21> digits{'-'};
  char* const start = digits.begin() + (is_negative && *number != 0 ? 1 : 0);
  return Value::of_number(arena.copy({digits.begin(), std::to_chars(start, digits.end(), *number).ptr}));
}

std::optional<Value> as_number(Value value, bool keep_fraction, Arena& arena) {
  if (value.kind() == Value::Kind::kFlag) return Value::of_number(value.text() == "true" ? "1" : "0");
  if (value.kind() == Value::Kind::kNumber && keep_fraction) return value;
  std::string_view text = trim(value.text());
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  if (const std::optional<Value> decimal = as_decimal(text, keep_fraction, arena)) return decimal;
  if (const std::optional<Value> number = as_hexadecimal(text, arena)) return number;

  const double number = parse_number<double>(text).value_or(NAN);
  if (!std::isfinite(number)) return std::nullopt;
  if (!keep_fraction) {
    return std::abs(number) < 9e18 ? std::optional(Value::of_integer(static_cast<int64_t>(number), arena))
                                   : std::nullopt;
  }
  std::array<char, 32> digits{};
  return Value::of_number(
      arena.copy({digits.begin(), std::to_chars(digits.begin(), digits.end(), number).ptr}));
}

std::optional<Value> as_flag(std::string_view text) {
  constexpr std::array<std::string_view, 14> kWords = {"true", "false", "t",   "f", "yes", "no",  "y",
                                                       "n",    "on",    "off", "1", "0",   "1.0", "0.0"};
  for (size_t i = 0; i < kWords.size(); ++i) {
    if (text.size() == kWords[i].size() && ::strncasecmp(text.data(), kWords[i].data(), text.size()) == 0) {
      return Value::of_flag(i % 2 == 0);
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<Value> convert_scalar(Value value, Conversion conversion, Context& context) {
  if (conversion == kString) return Value::of_text(value.text());
  const std::optional<Value> result = conversion == kBoolean
                                          ? as_flag(trim(value.text()))
                                          : as_number(value, conversion == kFloat, context.arena);
  if (!result)
    context.fail(conversion == kBoolean ? "a value is neither true nor false" : "a value is not a number");
  return result;
}

}  // namespace rollway::interceptors
