#include "shared/interceptors/common/pairs.h"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <unordered_map>
#include <vector>

#include "shared/base/text.h"
#include "shared/event/objects.h"

namespace rollway::interceptors {
namespace {

constexpr size_t kNone = std::string_view::npos;

bool is_letter_or_digit(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || (c & 0x80) != 0;
}

std::optional<uint32_t> take_hex(std::string_view& text, size_t digits) {
  uint32_t number = 0;
  if (text.size() < digits ||
      std::from_chars(text.begin(), text.begin() + digits, number, 16).ptr != text.begin() + digits) {
    return std::nullopt;
  }
  text.remove_prefix(digits);
  return number;
}

char* write_utf8(uint32_t point, char* out) {
  if (point > 0x10FFFF || (point >= 0xD800 && point <= 0xDFFF)) point = 0xFFFD;
  const int more = point < 0x80 ? 0 : point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
  *out++ = static_cast<char>(more == 0 ? point : (0xFF80 >> more) | point >> (6 * more));
  for (int i = more - 1; i >= 0; --i) *out++ = static_cast<char>(0x80 | (point >> (6 * i) & 0x3F));
  return out;
}

// The escapes of JSON and of Go's strings, which logfmt's writers use. Gives nullptr for any other.
char* write_unescaped(std::string_view text, char* out) {
  constexpr std::string_view kLetters = "nrtbfav\\\"/'";
  constexpr std::string_view kMeanings = "\n\r\t\b\f\a\v\\\"/'";
  while (!text.empty()) {
    if (text[0] != '\\' || text.size() == 1) {
      *out++ = text[0];
      text.remove_prefix(1);
      continue;
    }
    const char letter = text[1];
    text.remove_prefix(2);
    if (const size_t known = kLetters.find(letter); known != kNone) {
      *out++ = kMeanings[known];
      continue;
    }
    const size_t digits = letter == 'x' ? 2 : letter == 'u' ? 4 : letter == 'U' ? 8 : 0;
    std::optional<uint32_t> point = digits > 0 ? take_hex(text, digits) : std::nullopt;
    if (!point) return nullptr;
    if (*point >= 0xD800 && *point < 0xDC00 && text.starts_with("\\u")) {
      std::string_view rest = text.substr(2);
      if (const uint32_t low = take_hex(rest, 4).value_or(0); low >= 0xDC00 && low <= 0xDFFF) {
        point = 0x10000 + ((*point - 0xD800) << 10) + (low - 0xDC00);
        text = rest;
      }
    }
    if (letter == 'x') {
      *out++ = static_cast<char>(*point);
    } else {
      out = write_utf8(*point, out);
    }
  }
  return out;
}

// In single quotes, in a Windows path, and beside an unknown escape, a backslash escapes only the quote and
// itself.
std::string_view unescape(std::string_view text, char quote, Arena& arena) {
  if (text.find('\\') == kNone) return text;
  char* const start = arena.allocate(text.size());
  const bool is_path = text.size() > 3 && text.substr(1, 2) == ":\\" && text[3] != '\\';
  if (const char* end = quote == '"' && !is_path ? write_unescaped(text, start) : nullptr)
    return {start, end};
  char* end = start;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '\\' && i + 1 < text.size() && (text[i + 1] == quote || text[i + 1] == '\\')) ++i;
    *end++ = text[i];
  }
  return {start, end};
}

}  // namespace

PairReader::PairReader(std::string_view pair_separators, std::string value_separator)
    : value_separator_(std::move(value_separator)) {
  for (const unsigned char c : pair_separators) is_separator_[c] = true;
}

// Where the quote that starts `text` closes, or kNone.
size_t PairReader::closing_quote(std::string_view text) const {
  const char quote = text[0];
  for (size_t at = 1; at < text.size(); ++at) {
    if (text[at] == '\\') {
      ++at;
    } else if (text[at] == quote) {
      const bool ends_word = at + 1 == text.size() || !is_letter_or_digit(text[at + 1]);
      if (quote == '"' || ends_word) return at;
      // An apostrophe inside a word is passed over. One that starts a word opens another quote.
      if (!is_letter_or_digit(text[at - 1])) break;
    }
  }
  return kNone;
}

// Up to the next separator of either kind. Quoted prose is passed over, and gives no key.
std::string_view PairReader::take_key(std::string_view& text, Arena& arena) const {
  size_t at = 0;
  for (; at < text.size() && !is_separator(text[at]) && !text.substr(at).starts_with(value_separator_);
       ++at) {
    const bool may_open = at == 0 || (text[at - 1] != '\\' && !is_letter_or_digit(text[at - 1]));
    const size_t close =
        may_open && (text[at] == '"' || text[at] == '\'') ? closing_quote(text.substr(at)) : kNone;
    if (close == kNone) continue;
    const std::string_view content = unescape(text.substr(at + 1, close - 1), text[at], arena);
    text.remove_prefix(at + close + 1);
    return text.starts_with(value_separator_) ? content : std::string_view();
  }
  const std::string_view key = trim(text.substr(0, at));
  text.remove_prefix(at);
  return key;
}

std::string_view PairReader::take_value(std::string_view& text, Arena& arena) const {
  while (text.starts_with(' ') && !is_separator(' ')) text.remove_prefix(1);
  if (text.starts_with('"') || text.starts_with('\'')) {
    const char quote = text[0];
    // A double quote that is not closed was cut short. A single one is an apostrophe.
    if (const size_t close = closing_quote(text); close != kNone || quote == '"') {
      const std::string_view content = text.substr(0, close).substr(1);
      text.remove_prefix(close == kNone ? text.size() : close + 1);
      return unescape(content, quote, arena);
    }
  }
  const size_t end = std::ranges::find_if(text, [this](char c) { return is_separator(c); }) - text.begin();
  const std::string_view word = trim(text.substr(0, end));
  text.remove_prefix(end);
  return word;
}

std::optional<Member> PairReader::next(std::string_view& text, Arena& arena) const {
  while (!text.empty()) {
    const std::string_view key = take_key(text, arena);
    if (!text.starts_with(value_separator_)) {
      if (!text.empty() && is_separator(text[0])) text.remove_prefix(1);
      continue;
    }
    text.remove_prefix(value_separator_.size());
    const std::string_view value = take_value(text, arena);
    if (!key.empty()) return Member{key, Value::of_text(value)};
  }
  return std::nullopt;
}

Value object_of_pairs(std::span<const Member> pairs, Arena& arena) {
  const Value object = object_of(pairs, arena);
  if (object.members().size() == pairs.size()) return object;
  std::unordered_map<std::string_view, std::vector<Value>> values;
  for (const Member& pair : pairs) values[pair.key].push_back(pair.value);
  std::vector<Member> members(object.members().begin(), object.members().end());
  for (Member& member : members) {
    if (const std::vector<Value>& all = values[member.key]; all.size() > 1)
      member.value = list_of(all, arena);
  }
  return object_of(members, arena);
}

}  // namespace rollway::interceptors
