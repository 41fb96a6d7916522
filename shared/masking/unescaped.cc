#include "shared/masking/unescaped.h"

#include <bit>
#include <optional>

#include "shared/base/digits.h"
#include "shared/masking/cards.h"
#include "shared/masking/characters.h"
#include "shared/text/utf8.h"

namespace rollway::masking {
namespace {

constexpr int kMaxJsonDepth = 5;
constexpr int kMaxPercentDepth = 4;
constexpr size_t kMaxColourSize = 48;

std::optional<uint32_t> hex_at(std::string_view text, size_t at, size_t digits) {
  return at + digits <= text.size() ? parse_number<uint32_t>(text.substr(at, digits), 16) : std::nullopt;
}

// The end of a terminal's colour code, such as `[1;32m`, if one starts at `at`.
size_t colour_end(std::string_view text, size_t at) {
  if (char_at(text, at) != '[') return at;
  const size_t end =
      skip(text.substr(0, at + kMaxColourSize), at + 1, [](char c) { return is_digit(c) || c == ';'; });
  return char_at(text, end) == 'm' ? end + 1 : at;
}

std::string as_utf8(uint32_t code) {
  std::string bytes;
  text::append_utf8(code, bytes);
  return bytes;
}

struct Typographic {
  std::string_view plain;
  size_t size = 0;  // of its UTF-8; 0 if there is none
};

// The no-break, fixed-width or narrow space, or the hyphen, dash or minus sign, that `bytes` starts with.
Typographic typographic_at(std::string_view bytes) {
  if (bytes.starts_with("\u00A0")) return {" ", 2};
  const std::string_view character = bytes.substr(0, 3);
  if (character.size() < 3) return {};
  if ((character >= "\u2000" && character <= "\u200A") || character == "\u202F") return {" ", 3};
  if ((character >= "\u2010" && character <= "\u2015") || character == "\u2212") return {"-", 3};
  return {};
}

// The bytes of up to three percent escapes in a row.
std::string percent_bytes(std::string_view text, size_t at) {
  std::string bytes;
  for (; bytes.size() < 3 && char_at(text, at) == '%' && hex_at(text, at + 1, 2); at += 3)
    bytes += static_cast<char>(hex_at(text, at + 1, 2).value_or(0));
  return bytes;
}

}  // namespace

void Unescaped::reset(std::string_view raw) {
  raw_ = raw;
  decoded_.clear();
  escapes_.clear();
}

bool Unescaped::decode() {
  size_t backslash = raw_.find('\\');
  size_t percent = raw_.find('%');
  size_t colour = raw_.find(kEscape);
  size_t latin = raw_.find(kLatinLead);
  size_t punctuation = raw_.find(kPunctuationLead);
  for (size_t at = 0;
       (at = std::min({backslash, percent, colour, latin, punctuation})) != std::string_view::npos;) {
    size_t next = at + 1;
    if (at == backslash) {
      next = decode_backslashes(at);
    } else if (at == percent) {
      next = decode_percent(at);
    } else if (at != colour) {
      next = decode_typographic(at);
    } else if (const size_t end = colour_end(raw_, next); end > next) {
      next = add(at, end, " ");
    }
    if (backslash < next) backslash = raw_.find('\\', next);
    if (percent < next) percent = raw_.find('%', next);
    if (colour < next) colour = raw_.find(kEscape, next);
    if (latin < next) latin = raw_.find(kLatinLead, next);
    if (punctuation < next) punctuation = raw_.find(kPunctuationLead, next);
  }
  if (!escapes_.empty()) decoded_ += raw_.substr(copied());
  return !escapes_.empty();
}

// Each level of JSON doubles the backslashes of the level inside it, and adds one before a quote.
size_t Unescaped::decode_backslashes(size_t at) {
  const size_t end = skip(raw_, at, [](char c) { return c == '\\'; });
  const size_t count = end - at;
  const char c = char_at(raw_, end);
  const bool has_code = c == 'u' && hex_at(raw_, end + 1, 4);
  const size_t control = std::string_view("nrtbf").find(c);
  int depth = 0;
  size_t own = 0;  // the backslashes that belong to `c`
  if (c == '"' || c == '/' || c == '\'') {
    depth = std::min(std::countr_one(count), kMaxJsonDepth);
    own = (size_t{1} << depth) - 1;
  } else if ((has_code || control != std::string_view::npos) && std::countr_zero(count) < kMaxJsonDepth) {
    depth = std::countr_zero(count) + 1;
    own = size_t{1} << (depth - 1);
  }
  for (; at + 2 <= end - own; at += 2) add(at, at + 2, "\\");
  if (own == 0) return end;
  if (!has_code) return add(at, end + 1, {control < 5 ? &"\n\r\t\b\f"[control] : &c, 1}, depth);
  const uint32_t code = hex_at(raw_, end + 1, 4).value_or(0);
  const size_t next = end + 5;
  if (code == kEscape && colour_end(raw_, next) > next) return add(at, colour_end(raw_, next), " ");
  if (code >> 10 == 0xD800 >> 10 && raw_.substr(next, own + 1) == raw_.substr(at, own + 1)) {
    if (const uint32_t low = hex_at(raw_, next + own + 1, 4).value_or(0); low >> 10 == 0xDC00 >> 10)
      return add(at, next + own + 5, as_utf8(0x10000 + ((code & 0x3FF) << 10) + (low & 0x3FF)));
  }
  const std::string character = as_utf8(code);
  if (const Typographic found = typographic_at(character); found.size > 0)
    return add(at, next, found.plain, depth + kPercentDepth);
  return add(at, next, character, depth);
}

size_t Unescaped::decode_percent(size_t at) {
  std::optional<uint32_t> byte = hex_at(raw_, at + 1, 2);
  // In SQL's LIKE '%4111…%', the digits are no escape.
  if (!byte || (*byte >= 0x30 && !card_at(raw_, at + 1).is_empty())) return at + 1;
  if (const Typographic found = *byte < 0x80 ? Typographic{} : typographic_at(percent_bytes(raw_, at));
      found.size > 0)
    return add(at, at + 3 * found.size, found.plain, 2 * kPercentDepth);
  size_t end = at + 3;
  int levels = 1;
  for (; byte == '%' && levels < kMaxPercentDepth && hex_at(raw_, end, 2); ++levels, end += 2)
    byte = hex_at(raw_, end, 2);
  const auto c = static_cast<char>(*byte);
  return add(at, end, {&c, 1}, levels * kPercentDepth);
}

// It counts as escaped, so that it does not end a password as a plain space does.
size_t Unescaped::decode_typographic(size_t at) {
  const Typographic found = typographic_at(raw_.substr(at));
  return found.size > 0 ? add(at, at + found.size, found.plain, kPercentDepth) : at + 1;
}

size_t Unescaped::add(size_t raw_start, size_t raw_end, std::string_view character, int depth) {
  if (escapes_.empty()) decoded_.reserve(raw_.size());
  decoded_ += raw_.substr(copied(), raw_start - copied());
  escapes_.push_back({raw_start, decoded_.size(), static_cast<uint8_t>(raw_end - raw_start),
                      static_cast<uint8_t>(character.size()), static_cast<uint8_t>(depth)});
  decoded_ += character;
  return raw_end;
}

int Unescaped::depth(size_t at) const {
  const auto escape = std::ranges::lower_bound(escapes_, at, {}, &Escape::start);
  return escape != escapes_.end() && escape->start == at ? escape->depth : 0;
}

size_t Unescaped::to_raw(size_t at) const {
  const auto next = std::ranges::lower_bound(escapes_, at, {}, &Escape::start);
  if (next == escapes_.begin()) return at;
  const Escape& last = next[-1];
  return last.raw_start + last.raw_size + (at - std::min(at, last.start + last.size));
}

size_t Unescaped::from_raw(size_t raw_at, bool is_end) const {
  const auto next = std::ranges::lower_bound(escapes_, raw_at, {}, &Escape::raw_start);
  if (next == escapes_.begin()) return raw_at;
  const Escape& last = next[-1];
  const size_t raw_end = last.raw_start + last.raw_size;
  if (raw_at < raw_end) return last.start + (is_end ? last.size : 0);
  return last.start + last.size + (raw_at - raw_end);
}

}  // namespace rollway::masking
