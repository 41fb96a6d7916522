#include "shared/masking/cards.h"

#include <array>

#include "shared/masking/characters.h"

namespace rollway::masking {
namespace {

constexpr size_t kMinDigits = 13;
constexpr size_t kMaxDigits = 19;

// A range of the first four digits, and the lengths that its numbers have.
struct Issuer {
  uint16_t first;
  uint16_t last;
  uint8_t shortest;
  uint8_t longest;
};

constexpr auto kIssuers = std::to_array<Issuer>({
    {2200, 2204, 16, 19},  // Mir
    {2221, 2720, 16, 16},  // Mastercard
    {3000, 3059, 14, 14},  // Diners Club
    {3000, 3059, 16, 16},  //
    {3095, 3095, 14, 16},  //
    {3400, 3499, 15, 15},  // American Express
    {3528, 3589, 16, 19},  // JCB
    {3600, 3699, 14, 16},  // Diners Club
    {3700, 3799, 15, 15},  // American Express
    {3800, 3999, 14, 14},  // Diners Club
    {3800, 3999, 16, 16},  //
    {4000, 4999, 13, 13},  // Visa
    {4000, 4999, 16, 16},  //
    {4000, 4999, 19, 19},  //
    {5000, 6999, 16, 16},  // Mastercard, Maestro, Discover, RuPay, Elo and others
    {5018, 5020, 13, 19},  // Maestro
    {5038, 5038, 13, 19},  //
    {5893, 5893, 13, 19},  //
    {6011, 6011, 16, 19},  // Discover
    {6200, 6299, 16, 19},  // UnionPay
    {6304, 6304, 13, 19},  // Maestro
    {6440, 6599, 16, 19},  // Discover
    {6759, 6763, 13, 19},  // Maestro
    {8100, 8299, 16, 16},  // UnionPay, RuPay
    {9792, 9792, 16, 16},  // Troy
});

bool passes_luhn(std::string_view digits) {
  int sum = 0;
  for (size_t i = 0; i < digits.size(); ++i) {
    const int value = (digits[digits.size() - 1 - i] - '0') << (i % 2);
    sum += value > 9 ? value - 9 : value;
  }
  return sum % 10 == 0;
}

bool is_card(std::string_view digits) {
  if (digits.size() < kMinDigits) return false;
  int prefix = 0;
  for (const char digit : digits.substr(0, 4)) prefix = 10 * prefix + (digit - '0');
  const auto issues_it = [&](const Issuer& issuer) {
    return prefix >= issuer.first && prefix <= issuer.last && digits.size() >= issuer.shortest &&
           digits.size() <= issuer.longest;
  };
  return passes_luhn(digits) && std::ranges::any_of(kIssuers, issues_it);
}

// Whether the digits go on at `at` as a decimal does, or as an id whose groups `separator` joins.
bool continues(std::string_view text, size_t at, size_t next, char separator) {
  const char c = char_at(text, at);
  return (c == '.' || (c == '-' && separator == '-')) && is_digit(char_at(text, next));
}

Span ungrouped_card(std::string_view text, Span digits) {
  const std::string_view before = text.substr(0, digits.start);
  if (digits.size() > kMaxDigits || is_alnum(char_at(text, digits.end))) return {};
  if (continues(text, digits.start - 1, digits.start - 2, 0) ||
      continues(text, digits.end, digits.end + 1, 0))
    return {};
  // Random 64-bit ids are this long, and often have a sign or a prefix.
  if (before.ends_with("_-")) return {};
  if (digits.size() > 16 && ends_with_any(before, "_ -") && !ends_with_any(before, "card_ card- pan_ pan-"))
    return {};
  return is_card(text.substr(digits.start, digits.size())) && !names_trace(label_before(text, digits.start))
             ? digits
             : Span{};
}

// Groups of four and a shorter last one, or 4-6-5 and 4-6-4. The longest reading wins.
Span grouped_card(std::string_view text, size_t start) {
  const char separator = char_at(text, start + 4);
  if (!is_one_of(separator, " -.+") || continues(text, start - 1, start - 2, separator)) return {};
  std::array<char, kMaxDigits> digits{};
  size_t count = 0;
  Span card;
  for (size_t at = start;; ++at) {
    const size_t size = skip(text.substr(0, at + 7), at, is_digit) - at;
    bool fits = size > 0 && size <= 4;
    if (count == 4) fits = size == 4 || size == 6;
    if (count == 10) fits = size == 4 || size == 5;
    if (!fits || count + size > kMaxDigits) return card;
    count += text.copy(digits.data() + count, size, at);
    at += size;
    if (is_alnum(char_at(text, at))) return card;
    if (!continues(text, at, at + 1, separator) && is_card({digits.data(), count})) card = {start, at};
    if (char_at(text, at) != separator || size < 4 || count == 14 || count == 15) return card;
  }
}

}  // namespace

bool names_trace(std::string_view text) {
  return ends_with_any(text, "trace trace_id traceid trace.id trace-id span span_id spanid span.id span-id");
}

Span card_at(std::string_view text, size_t start) {
  if (is_alnum(char_at(text, start - 1)) && !ends_with_any(text.substr(0, start), "card pan")) return {};
  const Span digits{start, skip(text.substr(0, start + kMaxDigits + 1), start, is_digit)};
  return digits.size() == 4 ? grouped_card(text, start) : ungrouped_card(text, digits);
}

}  // namespace rollway::masking
