#include "controller/importers/common/regex_atoms.h"

#include <algorithm>
#include <bit>
#include <cctype>
#include <charconv>

#include "shared/base/text.h"
#include "shared/text/utf8.h"

namespace rollway::importers {
namespace {

constexpr size_t kMaxClassDepth = 32;

// The character as it is written in a pattern. Those in `special` get a backslash.
std::string escaped(uint32_t character, std::string_view special) {
  if (const size_t at = std::string_view("\t\n\r\f").find(static_cast<char>(character));
      character < 0x20 && at != std::string_view::npos) {
    return {'\\', "tnrf"[at]};
  }
  const bool is_invisible = character < 0x20 || (character >= 0x7F && character <= 0xA0) ||
                            (character >= 0x2000 && character <= 0x206F) ||
                            (character >= 0xD7A4 && character <= 0xFFFF);
  if (is_invisible) return fmt::format("\\x{{{:02x}}}", character);
  std::string text;
  if (character < 0x80 && special.find(static_cast<char>(character)) != std::string_view::npos) text = "\\";
  text::append_utf8(character, text);
  return text;
}

std::string escaped_range(uint32_t first, uint32_t last) {
  constexpr std::string_view kSpecial = "\\[]^-";
  return first == last ? escaped(first, kSpecial) : escaped(first, kSpecial) + "-" + escaped(last, kSpecial);
}

// From "[:alpha:" or "[:^alpha:". Unlike Ruby's \w and \d, these are Unicode's.
CharacterSet ruby_posix_set(std::string_view opening, bool ignores_case) {
  std::string_view name = opening.substr(2, opening.size() - 3);
  const bool is_negated = name.starts_with('^');
  name.remove_prefix(is_negated ? 1 : 0);
  CharacterSet set = named_set(name, name != "xdigit");
  if (name == "punct") set.members += "[:punct:]";
  // PCRE2 does not fold the case of a property.
  if (ignores_case && (name == "lower" || name == "upper")) set.members = R"(\p{Cased})";
  set.is_negated = set.is_negated != is_negated;
  return set;
}

}  // namespace

// PCRE2 has no classes within classes, so what does not fit between one pair of brackets is an alternative.
struct AtomReader::Union {
  std::string members;
  Strings others;
  // The other case of the ASCII letters in `members`, for when PCRE2 must not fold the rest.
  std::string other_case;
  bool must_not_fold = false;

  std::string pattern(bool is_negated) const {
    Strings parts = others;
    if (!members.empty()) {
      // PCRE2 takes a class that starts and ends so for a misplaced POSIX name.
      const bool looks_posix = members.find_first_of(":.=") == 0 && members.back() == members.front();
      const std::string brackets =
          fmt::format("[{}{}{}{}]", is_negated && others.empty() ? "^" : "", looks_posix ? "\\" : "", members,
                      must_not_fold ? other_case : "");
      parts.insert(parts.begin(), must_not_fold ? "(?-i:" + brackets + ")" : brackets);
      if (others.empty()) return parts[0];
    }
    if (is_negated) return "(?:(?!" + join(parts, "|") + ")(?s:.))";
    return parts.size() == 1 ? parts[0] : "(?:" + join(parts, "|") + ")";
  }

  void add(const CharacterSet& set) {
    if (set.is_negated) return others.push_back(set.pattern());
    members += set.members;
  }

  bool empty() const { return members.empty() && others.empty(); }
};

bool AtomReader::take(std::string_view text) {
  if (!rest.starts_with(text)) return false;
  rest.remove_prefix(text.size());
  return true;
}

std::string AtomReader::take_through(char end) {
  const size_t size = rest.find(end);
  if (size == std::string_view::npos) throw Error("a {} is missing", end);
  std::string text(rest.substr(0, size));
  rest.remove_prefix(size + 1);
  return text;
}

void AtomReader::skip_comments() {
  while (flags.has_comments && rest.find_first_of(" \t\n\r\f\v#") == 0) {
    rest.remove_prefix(rest[0] == '#' ? std::min(rest.find('\n'), rest.size()) : 1);
  }
}

uint32_t AtomReader::take_character() {
  if (rest.empty()) throw Error("it ends in the middle of an escape or a class");
  const size_t size = std::max(1, std::countl_one(static_cast<unsigned char>(rest[0])));
  if (size > std::min<size_t>(4, rest.size())) throw Error("it is not UTF-8");
  uint32_t character = static_cast<unsigned char>(rest[0]) & (size == 1 ? 0xFF : 0x7F >> size);
  for (size_t i = 1; i < size; ++i) character = character << 6 | (rest[i] & 0x3F);
  rest.remove_prefix(size);
  return character;
}

uint32_t AtomReader::take_number(int base, size_t max_digits) {
  const std::string_view digits = rest.substr(0, max_digits);
  uint32_t number = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), number, base);
  if (error != std::errc() || number > 0x10FFFF) throw Error("an escape lacks the number of a character");
  rest.remove_prefix(end - digits.begin());
  return number;
}

uint32_t AtomReader::take_literal() {
  if (!take("\\")) return take_character();
  if (take("x{") || take("u{")) {
    const uint32_t character = take_number(16, 8);
    take_through('}');
    return character;
  }
  if (take("x")) return take_number(16, 2);
  if (take("u")) return take_utf16_escape(rest);
  if (take("c")) return take_character() ^ 0x40;
  if (rest.starts_with('0'))
    return take_number(8, dialect == Dialect::kJava && rest.substr(1, 1) < "4" ? 4 : 3);
  const uint32_t character = take_character();
  if (character >= 0x80 || std::isalnum(static_cast<int>(character)) == 0) return character;
  const size_t at = std::string_view("tnrfaev").find(static_cast<char>(character));
  if (at == std::string_view::npos)
    throw Error("\\{} has no equivalent in PCRE2", static_cast<char>(character));
  return "\t\n\r\f\a\x1b\v"[at];
}

// An escape for several characters. One that PCRE2 shares comes back as its two characters.
std::optional<CharacterSet> AtomReader::take_set() {
  const bool is_ruby = dialect == Dialect::kRuby;
  if (!rest.starts_with('\\') || rest.substr(1).find_first_of(is_ruby ? "dDsSwWhHpP" : "dDsSwWhHvVpP") != 0)
    return std::nullopt;
  const char letter = rest[1];
  rest.remove_prefix(2);
  if (letter == 'p' || letter == 'P') {
    const bool is_negated = (letter == 'P') != rest.starts_with("{^");
    const std::string name =
        take("{^") || take("{") ? take_through('}') : std::string(1, static_cast<char>(take_character()));
    CharacterSet set = named_set(name, flags.has_unicode_classes || is_ruby);
    set.is_negated = set.is_negated != is_negated;
    return set;
  }
  if (is_ruby && (letter == 'h' || letter == 'H')) return CharacterSet{"[:xdigit:]", letter == 'H'};
  if (flags.has_unicode_classes && !contains("hHvV", letter)) return unicode_shorthand(letter);
  return CharacterSet{{'\\', letter}};
}

// PCRE2 folds the case of every letter, and Java only of ASCII ones unless it is told otherwise.
bool AtomReader::folds_wrongly(uint32_t character) const {
  return character >= 0x80 && flags.ignores_case && !flags.has_unicode_case && dialect == Dialect::kJava;
}

void AtomReader::add_member(Union& members) {
  if (const std::optional<CharacterSet> set = take_set()) return members.add(*set);
  const uint32_t first = take_literal();
  const bool is_range = !rest.starts_with("-]") && !rest.starts_with("-[") && take("-");
  const uint32_t last = is_range ? take_literal() : first;
  members.members += escaped_range(first, last);
  members.must_not_fold = members.must_not_fold || folds_wrongly(last);
  for (const uint32_t a : {U'a', U'A'}) {
    const uint32_t low = std::max(first, a);
    const uint32_t high = std::min(last, a + 25);
    if (low <= high) members.other_case += escaped_range(low ^ 0x20, high ^ 0x20);
  }
}

// After the opening bracket. PCRE2 has no intersections, so each side of an && but the last becomes a
// lookahead.
AtomReader::Union AtomReader::take_class(size_t depth) {
  if (depth > kMaxClassDepth) throw Error("its classes are nested too deep");
  const bool is_negated = take("^");
  std::vector<Union> sides(1);
  for (bool is_first = true;; is_first = false) {
    if (dialect == Dialect::kJava) skip_comments();
    if (rest.empty()) throw Error("a [ is not closed");
    if (!is_first && take("]")) break;
    Union& side = sides.back();
    if (take("&&")) {
      sides.emplace_back();
    } else if (dialect == Dialect::kRuby && rest.starts_with("[:") && rest.find(":]") < 10) {
      side.add(ruby_posix_set(take_through(']'), flags.ignores_case));
    } else if (take("[")) {
      const Union inner = take_class(depth + 1);
      side.members += inner.members;
      side.other_case += inner.other_case;
      side.must_not_fold = side.must_not_fold || inner.must_not_fold;
      side.others.insert(side.others.end(), inner.others.begin(), inner.others.end());
    } else {
      add_member(side);
    }
  }
  std::erase_if(sides, [](const Union& side) { return side.empty(); });
  if (sides.empty()) throw Error("a class is empty");
  Union whole = sides.back();
  if (sides.size() > 1) {
    std::string both = "(?:";
    for (size_t i = 0; i + 1 < sides.size(); ++i) both += "(?=" + sides[i].pattern(false) + ")";
    whole = {.others = {both + sides.back().pattern(false) + ")"}};
  }
  return is_negated ? Union{.others = {whole.pattern(true)}} : whole;
}

std::string AtomReader::atom() {
  if (take("[")) return take_class(0).pattern(false);
  if (const auto set = take_set()) return set->members.size() == 2 ? set->members : set->pattern();
  const uint32_t character = take_literal();
  const std::string text = escaped(character, "\\^$.|?*+()[]{}");
  return folds_wrongly(character) ? "(?-i:" + text + ")" : text;
}

}  // namespace rollway::importers
