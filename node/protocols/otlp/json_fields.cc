#include "node/protocols/otlp/json_fields.h"

#include <algorithm>

namespace rollway::protocols::otlp {
namespace {

bool is_snake_case_of(std::string_view key, std::string_view name) {
  for (const char c : name) {
    const bool is_upper = c >= 'A' && c <= 'Z';
    if (is_upper && !key.starts_with('_')) return false;
    if (is_upper) key.remove_prefix(1);
    if (!key.starts_with(is_upper ? static_cast<char>(c - 'A' + 'a') : c)) return false;
    key.remove_prefix(1);
  }
  return key.empty();
}

}  // namespace

JsonFields::JsonFields(Value message, std::string_view name) : message_(message) {
  if (!message.is_object() && !message.is_null()) throw Error(R"(expected an object in "{}")", name);
}

Value JsonFields::find(std::string_view name) const {
  for (const auto& [key, value] : message_.members()) {
    if (key.size() > name.size() ? is_snake_case_of(key, name) : key == name) return value;
  }
  return {};
}

std::span<const Value> JsonFields::list(std::string_view name) const {
  const Value value = find(name);
  if (!value.is_list() && !value.is_null()) throw wrong_type(name, "a list");
  return value.items();
}

std::string_view JsonFields::text(std::string_view name) const {
  const Value value = find(name);
  if (!value.is_text() && !value.is_null()) throw wrong_type(name, "a string");
  return value.text();
}

std::string JsonFields::without_exponent(std::string_view text) {
  constexpr size_t kMaxDigits = 20;
  const std::string_view mantissa = text.substr(0, text.find_first_of("eE"));
  std::string_view exponent = mantissa.size() < text.size() ? text.substr(mantissa.size() + 1) : "0";
  if (exponent.starts_with('+')) exponent.remove_prefix(1);
  const std::string_view whole = mantissa.substr(0, mantissa.find('.'));
  std::string_view fraction = mantissa.substr(std::min(whole.size() + 1, mantissa.size()));
  while (fraction.ends_with('0')) fraction.remove_suffix(1);
  const std::optional<size_t> power = parse_number<size_t>(exponent);
  if (whole.empty() || !power || *power > kMaxDigits || *power < fraction.size()) return std::string(text);
  return std::string(whole).append(fraction).append(*power - fraction.size(), '0');
}

}  // namespace rollway::protocols::otlp
