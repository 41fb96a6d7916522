#include <cctype>

#include "controller/importers/common/regex_atoms.h"
#include "shared/base/text.h"

namespace rollway::importers {
namespace {

// The POSIX classes in their Unicode meaning. A leading ^ negates.
const WordTable kUnicodePosix{{"lower", R"(\p{Lowercase})"},
                              {"upper", R"(\p{Uppercase})"},
                              {"ascii", "[:ascii:]"},
                              {"alpha", R"(\p{Alphabetic})"},
                              {"digit", R"(\p{Nd})"},
                              {"alnum", R"(\p{Alphabetic}\p{Nd})"},
                              {"punct", R"(\p{P})"},
                              {"graph", R"(^\p{White_Space}\p{Cc}\p{Cn})"},
                              {"print", R"(^\p{Cc}\p{Cn}\p{Zl}\p{Zp})"},
                              {"blank", R"(\p{Zs}\t)"},
                              {"cntrl", R"(\p{Cc})"},
                              {"xdigit", R"(\p{Nd}\p{Hex_Digit})"},
                              {"space", R"(\p{White_Space})"},
                              {"word", R"(\p{Alphabetic}\p{M}\p{Nd}\p{Pc}\p{Join_Control})"}};

// Java's and Ruby's properties, by their loose_name().
const WordTable kProperties{
    {"letter", R"(\p{L})"},
    {"punctuation", R"(\p{P})"},
    {"control", R"(\p{Cc})"},
    {"titlecase", R"(\p{Lt})"},
    {"assigned", R"(\P{Cn})"},
    {"all", R"(\p{Any})"},
    {"ld", R"(\p{L}\p{Nd})"},
    {"l1", R"(\x00-\x{ff})"},
    {"alphabetic", R"(\p{Alphabetic})"},
    {"ideographic", R"(\p{Ideographic})"},
    {"lowercase", R"(\p{Lowercase})"},
    {"uppercase", R"(\p{Uppercase})"},
    {"whitespace", R"(\p{White_Space})"},
    {"hexdigit", R"(\p{Nd}\p{Hex_Digit})"},
    {"joincontrol", R"(\p{Join_Control})"},
    {"noncharactercodepoint", R"(\p{Noncharacter_Code_Point})"},
    {"javalowercase", R"(\p{Lowercase})"},
    {"javauppercase", R"(\p{Uppercase})"},
    {"javatitlecase", R"(\p{Lt})"},
    {"javaalphabetic", R"(\p{Alphabetic})"},
    {"javaideographic", R"(\p{Ideographic})"},
    {"javadigit", R"(\p{Nd})"},
    {"javadefined", R"(\P{Cn})"},
    {"javaletter", R"(\p{L})"},
    {"javaletterordigit", R"(\p{L}\p{Nd})"},
    {"javaspacechar", R"(\p{Z})"},
    {"javaisocontrol", R"(\p{Cc})"},
    {"javajavaidentifierstart", R"(\p{L}\p{Nl}\p{Sc}\p{Pc})"},
    {"javajavaidentifierpart", R"(\p{L}\p{Nl}\p{Sc}\p{Pc}\p{Nd}\p{Mc}\p{Mn}\p{Cf})"},
    {"javawhitespace",
     R"(\t-\r\x1c-\x20\x{1680}\x{2000}-\x{2006}\x{2008}-\x{200a}\x{2028}\x{2029}\x{205f}\x{3000})"}};

// PCRE2 knows no blocks. These are the ones that patterns for logs name.
const WordTable kBlocks{{"basiclatin", R"(\x00-\x7f)"},
                        {"latin1supplement", R"(\x{80}-\x{ff})"},
                        {"latinextendeda", R"(\x{100}-\x{17f})"},
                        {"latinextendedb", R"(\x{180}-\x{24f})"},
                        {"combiningdiacriticalmarks", R"(\x{300}-\x{36f})"},
                        {"greek", R"(\x{370}-\x{3ff})"},
                        {"greekandcoptic", R"(\x{370}-\x{3ff})"},
                        {"cyrillic", R"(\x{400}-\x{4ff})"},
                        {"hebrew", R"(\x{590}-\x{5ff})"},
                        {"arabic", R"(\x{600}-\x{6ff})"},
                        {"devanagari", R"(\x{900}-\x{97f})"},
                        {"thai", R"(\x{e00}-\x{e7f})"},
                        {"generalpunctuation", R"(\x{2000}-\x{206f})"},
                        {"currencysymbols", R"(\x{20a0}-\x{20cf})"},
                        {"cjksymbolsandpunctuation", R"(\x{3000}-\x{303f})"},
                        {"hiragana", R"(\x{3040}-\x{309f})"},
                        {"katakana", R"(\x{30a0}-\x{30ff})"},
                        {"cjkunifiedideographsextensiona", R"(\x{3400}-\x{4dbf})"},
                        {"cjkunifiedideographs", R"(\x{4e00}-\x{9fff})"},
                        {"hangulsyllables", R"(\x{ac00}-\x{d7af})"},
                        {"halfwidthandfullwidthforms", R"(\x{ff00}-\x{ffef})"},
                        {"emoticons", R"(\x{1f600}-\x{1f64f})"}};

std::string loose_name(std::string_view name) {
  std::string key = lower(name);
  std::erase_if(key, [](char c) { return c == ' ' || c == '_' || c == '-'; });
  return key;
}

CharacterSet set_of(std::string_view members) {
  return {std::string(members.substr(members.starts_with('^') ? 1 : 0)), members.starts_with('^')};
}

CharacterSet block_named(std::string_view name) {
  if (const auto members = look_up(loose_name(name), kBlocks)) return set_of(*members);
  throw Error("the Unicode block {} is unknown; write its range, as in [\\x{{400}}-\\x{{4ff}}]", quote(name));
}

}  // namespace

std::string CharacterSet::pattern() const {
  const bool is_property = members.starts_with("\\p{") && members.find('}') + 1 == members.size();
  if (is_property) return is_negated ? "\\P" + members.substr(2) : members;
  return (is_negated ? "[^" : "[") + members + "]";
}

CharacterSet named_set(std::string_view name, bool is_unicode) {
  if (const size_t equals = name.find('='); equals != std::string_view::npos) {
    const std::string kind = lower(name.substr(0, equals));
    name.remove_prefix(equals + 1);
    if (kind == "blk" || kind == "block") return block_named(name);
    if (kind == "sc" || kind == "script") return {fmt::format("\\p{{sc:{}}}", name)};
  } else if (name.starts_with("In") && name != "Inherited") {
    return block_named(name.substr(2));
  } else if (name.starts_with("Is")) {
    name.remove_prefix(2);
    is_unicode = true;
  }
  const std::string key = loose_name(name);
  if (const auto members = look_up(key, kUnicodePosix))
    return is_unicode ? set_of(*members) : CharacterSet{"[:" + key + ":]"};
  if (const auto members = look_up(key, kProperties)) return set_of(*members);
  // Without "sc:", PCRE2 also matches the punctuation that a script shares with others.
  return {fmt::format("\\p{{{}{}}}", name.size() <= 2 ? "" : "sc:", name)};
}

CharacterSet unicode_shorthand(char letter) {
  const int small = std::tolower(letter);
  CharacterSet set = named_set(small == 'd' ? "Digit" : small == 's' ? "Space" : "Word", true);
  set.is_negated = letter != small;
  return set;
}

}  // namespace rollway::importers
