#include "shared/masking/mask_style.h"

#include <array>

#include "shared/base/text.h"
#include "shared/crypto/secrets.h"
#include "shared/masking/addresses.h"
#include "shared/masking/characters.h"

namespace rollway::masking {
namespace {

constexpr std::array<std::string_view, 5> kLabels{"token", "card", "email", "ip", "masked"};
// More than a card has, so that a hash of only digits is never taken for one.
constexpr size_t kHashDigits = 20;
constexpr size_t kMaxMaskSize = std::string_view("[masked#]").size() + kHashDigits;

std::string digits_of(std::string_view text) {
  std::string digits(text);
  std::erase_if(digits, [](char c) { return !is_digit(c); });
  return digits;
}

std::string canonical(Kind kind, std::string_view secret) {
  if (kind == Kind::kCard) return digits_of(secret);
  if (kind == Kind::kEmail) return lower(secret);
  return kind == Kind::kIp ? canonical_ip(secret) : std::string(secret);
}

// The end of the mask whose bracket is at `start`, or 0.
size_t mask_end(std::string_view text, size_t start) {
  text = text.substr(0, start + kMaxMaskSize);
  const size_t label_end = skip(text, start + 1, is_letter);
  const std::string_view label = text.substr(start + 1, label_end - start - 1);
  if (std::ranges::count(kLabels, label) == 0 && label != "withheld") return 0;
  size_t end = label_end;
  if (char_at(text, end) == '#') {
    end = skip(text, end + 1, is_hex);
    if (end - label_end - 1 != kHashDigits) return 0;
  } else if (char_at(text, end) == ':' && (label == "card" || label == "masked")) {
    end = skip(text.substr(0, end + 1 + MaskStyle::kMaxKeptDigits), end + 1, is_digit);
  }
  return char_at(text, end) == ']' ? end + 1 : 0;
}

}  // namespace

void MaskStyle::append(Kind kind, std::string_view secret, std::string& out) const {
  std::string detail;
  // The end of a password, or of an address, would give too much of it away.
  if (method == Method::kKeepLast && (kind == Kind::kCard || kind == Kind::kRegex)) {
    const std::string digits = digits_of(secret);
    if (digits.size() >= 2 * kept_digits && digits.size() > 4)
      detail = ':' + digits.substr(digits.size() - kept_digits);
  }
  // A card's security code has too few values for a hash to hide.
  if (method == Method::kHash && (kind != Kind::kCard || secret.size() > 4))
    detail = '#' + crypto::hmac(key, canonical(kind, secret)).substr(0, kHashDigits);
  if (!replacement.empty()) {
    out += replacement;
    return;
  }
  out += '[';
  out += kLabels[static_cast<size_t>(kind)];
  if (!detail.empty()) out += detail;
  out += ']';
}

bool MaskStyle::is_masked(std::string_view text, Span span) const {
  if (!replacement.empty() && span.size() <= replacement.size() &&
      text.substr(span.start).starts_with(replacement))
    return true;
  if (span.size() > kMaxMaskSize) return false;
  const size_t first = span.end - std::min(span.end, kMaxMaskSize);
  const size_t bracket = text.substr(first, span.start + 1 - first).rfind('[');
  return bracket != std::string_view::npos && mask_end(text, first + bracket) >= span.end;
}

}  // namespace rollway::masking
