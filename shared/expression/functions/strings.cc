// CEL's functions on text, and those of cel-go's strings extension. Positions count characters, and a byte
// that is not part of well-formed UTF-8 is a character of its own.

#include <algorithm>
#include <cstring>

#include "shared/expression/function.h"
#include "shared/expression/short_text.h"
#include "shared/json/escape.h"

namespace rollway::expression {
namespace {

using namespace types;

constexpr size_t kNone = std::string_view::npos;

Datum outside() { return Datum::failure("a position is outside the text"); }
char* append(std::string_view text, char* out) { return std::copy(text.begin(), text.end(), out); }

// Of the character at `at`, which is inside the text.
size_t char_size(std::string_view text, size_t at) {
  const auto lead = static_cast<uint8_t>(text[at]);
  if (lead < 0xC0) return 1;
  const size_t size = lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
  return valid_utf8_size(text.substr(at, size)) == size ? size : 1;
}

int64_t count_chars(std::string_view text) {
  int64_t count = 0;
  for (size_t at = 0; at < text.size(); at += char_size(text, at)) ++count;
  return count;
}

// The offset of the character at this position, which may be the end; or kNone.
size_t offset_of(std::string_view text, int64_t position) {
  size_t at = 0;
  for (; position > 0 && at < text.size(); --position) at += char_size(text, at);
  return position == 0 ? at : kNone;
}

// In linear time.
[[gnu::always_inline]] inline size_t search(std::string_view text, std::string_view part, size_t from = 0) {
  if (part.size() <= kMaxShortPart || from >= text.size()) return text.find(part, from);
  const void* found = ::memmem(text.data() + from, text.size() - from, part.data(), part.size());
  return found != nullptr ? static_cast<const char*>(found) - text.data() : kNone;
}

template <bool kAtEnd>
Datum has_affix(const Call& call) {
  const std::string_view text = call.text(0);
  const std::string_view affix = call.text(1);
  if (affix.size() > text.size()) return Datum::of_bool(false);
  call.evaluation.charge_bytes(affix.size());
  return Datum::of_bool(
      same_bytes(text.data() + (kAtEnd ? text.size() - affix.size() : 0), affix.data(), affix.size()));
}

Datum concatenate(const Call& call) {
  char* const out = call.evaluation.allocate_text(call[0].size() + call[1].size());
  if (out == nullptr) return Evaluation::too_costly();
  return Datum::of_text(call[0].kind(), {out, append(call.text(1), append(call.text(0), out))});
}

Datum char_at(const Call& call) {
  const std::string_view text = call.text(0);
  const size_t at = offset_of(text, call[1].integer());
  if (at == kNone) return outside();
  return Datum::of_string(text.substr(at, at < text.size() ? char_size(text, at) : 0));
}

Datum substring(const Call& call) {
  const std::string_view text = call.text(0);
  const size_t start = offset_of(text, call[1].integer());
  const size_t end = call.size > 2 ? offset_of(text, call[2].integer()) : text.size();
  return end == kNone || start > end ? outside() : Datum::of_string(text.substr(start, end - start));
}

Datum position_of(std::string_view text, size_t offset) {
  return Datum::of_int(offset == kNone ? -1 : count_chars(text.substr(0, offset)));
}

Datum first_index(const Call& call) {
  const size_t from = call.size > 2 ? offset_of(call.text(0), call[2].integer()) : 0;
  return from == kNone ? outside() : position_of(call.text(0), search(call.text(0), call.text(1), from));
}

Datum last_index(const Call& call) {
  const std::string_view text = call.text(0);
  const size_t from = call.size > 2 ? offset_of(text, call[2].integer()) : text.size();
  if (from == kNone) return outside();
  // rfind() may compare the whole part at each place.
  if (!call.evaluation.charge_bytes(from * (call[1].size() / 64))) return Evaluation::too_costly();
  return position_of(text, text.rfind(call.text(1), from));
}

template <char kFirst>
Datum flip_case(const Call& call) {
  char* const out = call.evaluation.allocate_text(call[0].size());
  if (out == nullptr) return Evaluation::too_costly();
  const auto flip = [](char c) { return c >= kFirst && c < kFirst + 26 ? static_cast<char>(c ^ 0x20) : c; };
  return Datum::of_string({out, std::ranges::transform(call.text(0), out, flip).out});
}

// Unicode's White_Space.
bool is_space(std::string_view character) {
  constexpr std::string_view kWide =
      "\u0085\u00A0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200A\u2028\u2029\u202F"
      "\u205F\u3000";
  if (character.size() > 1) return kWide.find(character) != kNone;
  return character[0] == ' ' || (character[0] >= '\t' && character[0] <= '\r');
}

Datum trim_spaces(const Call& call) {
  const std::string_view text = call.text(0);
  size_t start = kNone;
  size_t end = 0;
  for (size_t at = 0, size = 0; at < text.size(); at += size) {
    size = char_size(text, at);
    if (is_space(text.substr(at, size))) continue;
    start = std::min(start, at);
    end = at + size;
  }
  return Datum::of_string(start == kNone ? "" : text.substr(start, end - start));
}

Datum reverse(const Call& call) {
  const std::string_view text = call.text(0);
  char* const out = call.evaluation.allocate_text(text.size());
  if (out == nullptr) return Evaluation::too_costly();
  for (size_t at = 0, size = 0; at < text.size(); at += size) {
    size = char_size(text, at);
    append(text.substr(at, size), out + text.size() - at - size);
  }
  return Datum::of_string({out, text.size()});
}

// The offset of the next `part` after the one at `last`. An empty part is found between characters.
size_t next_match(std::string_view text, std::string_view part, size_t last) {
  if (!part.empty()) return search(text, part, last + part.size());
  return last < text.size() ? last + char_size(text, last) : kNone;
}

// How often `part` is found from the one at `first` on, up to `most` times and before `end`.
size_t count_matches(std::string_view text, std::string_view part, size_t first, size_t end, uint64_t most) {
  size_t count = 0;
  for (size_t at = first; at < end && count < most; at = next_match(text, part, at)) ++count;
  return count;
}

// In these two, a negative count is as good as no limit.
Datum replace(const Call& call) {
  const std::string_view text = call.text(0);
  const std::string_view part = call.text(1);
  size_t at = search(text, part);
  const size_t count = count_matches(text, part, at, kNone, call.size > 3 ? call[3].natural() : UINT64_MAX);
  if (count == 0) return call[0];
  call.evaluation.charge(count);
  char* const start =
      call.evaluation.allocate_text(text.size() - count * part.size() + count * call[2].size());
  if (start == nullptr) return Evaluation::too_costly();
  char* out = start;
  size_t copied = 0;
  for (size_t i = 0; i < count; ++i, at = next_match(text, part, at)) {
    out = append(call.text(2), append(text.substr(copied, at - copied), out));
    copied = at + part.size();
  }
  return Datum::of_string({start, append(text.substr(copied), out)});
}

Datum split_text(const Call& call) {
  const std::string_view text = call.text(0);
  const std::string_view separator = call.text(1);
  const uint64_t most = call.size > 2 ? call[2].natural() : UINT64_MAX;
  if (most == 0 || (text.empty() && separator.empty())) return Datum::of_list({});
  size_t at = separator.empty() ? char_size(text, 0) : search(text, separator);
  const size_t cuts = count_matches(text, separator, at, text.size(), most - 1);
  Datum* const items = call.evaluation.allocate_items(cuts + 1);
  if (items == nullptr) return Evaluation::too_costly();
  size_t start = 0;
  for (size_t i = 0; i < cuts; ++i, at = next_match(text, separator, at)) {
    items[i] = Datum::of_string(text.substr(start, at - start));
    start = at + separator.size();
  }
  items[cuts] = Datum::of_string(text.substr(start));
  return Datum::of_list({items, cuts + 1});
}

Datum join_items(const Call& call) {
  const Datum list = call[0];
  const std::string_view separator = call.size > 1 ? call.text(1) : "";
  if (!call.evaluation.charge(list.size())) return Evaluation::too_costly();
  size_t size = 0;
  for (size_t i = 0; i < list.size(); ++i) {
    if (!list.item(i).is(kString)) return Datum::failure("an item is not text; write list.map(x, string(x))");
    size += list.item(i).size() + (i > 0 ? separator.size() : 0);
  }
  char* const start = call.evaluation.allocate_text(size);
  if (start == nullptr) return Evaluation::too_costly();
  char* out = start;
  for (size_t i = 0; i < list.size(); ++i)
    out = append(list.item(i).text(), append(i > 0 ? separator : "", out));
  return Datum::of_string({start, out});
}

Datum quote_text(const Call& call) {
  constexpr std::string_view kSpecial = "\a\b\f\n\r\t\v\\\"";
  constexpr std::string_view kLetters = "abfnrtv\\\"";
  std::string quoted = "\"";
  for (const char c : call.text(0)) {
    const size_t index = kSpecial.find(c);
    if (index != kNone) quoted += '\\';
    quoted += index != kNone ? kLetters[index] : c;
  }
  return call.evaluation.copy(Kind::kString, quoted += '"');
}

constexpr auto kFunctions = std::to_array<Function>({
    {"+", kGlobal, {kString, kString}, kString, concatenate},
    {"+", kGlobal, {kBytes, kBytes}, kBytes, concatenate},
    {"size",
     kGlobal | kMethod,
     {kString},
     kInt,
     [](const Call& call) { return Datum::of_int(count_chars(call.text(0))); }},
    {"contains",
     kMethod,
     {kString, kString},
     kBool,
     [](const Call& call) { return Datum::of_bool(search(call.text(0), call.text(1)) != kNone); }},
    {"startsWith", kLightMethod, {kString, kString}, kBool, has_affix<false>},
    {"endsWith", kLightMethod, {kString, kString}, kBool, has_affix<true>},
    {"charAt", kMethod, {kString, kInt}, kString, char_at},
    {"substring", kMethod, {kString, kInt, kInt | kOptional}, kString, substring},
    {"indexOf", kMethod, {kString, kString, kInt | kOptional}, kInt, first_index},
    {"lastIndexOf", kMethod, {kString, kString, kInt | kOptional}, kInt, last_index},
    {"lowerAscii", kMethod, {kString}, kString, flip_case<'A'>},
    {"upperAscii", kMethod, {kString}, kString, flip_case<'a'>},
    {"trim", kMethod, {kString}, kString, trim_spaces},
    {"reverse", kMethod, {kString}, kString, reverse},
    {"replace", kMethod, {kString, kString, kString, kInt | kOptional}, kString, replace},
    {"split", kMethod, {kString, kString, kInt | kOptional}, kList, split_text},
    {"join", kMethod, {kList, kString | kOptional}, kString, join_items},
    {"strings.quote", kGlobal, {kString}, kString, quote_text},
});

}  // namespace

std::span<const Function> string_functions() { return kFunctions; }

}  // namespace rollway::expression
