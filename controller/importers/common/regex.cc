#include "controller/importers/common/regex.h"

#include <algorithm>
#include <cctype>
#include <charconv>

#include "controller/importers/common/regex_atoms.h"
#include "shared/base/digits.h"
#include "shared/base/text.h"
#include "shared/text/regex.h"

namespace rollway::importers {
namespace {

constexpr size_t kMaxGroupDepth = 100;
constexpr size_t kMaxVariants = 256;
constexpr size_t kMaxVariantSize = 4096;
constexpr size_t kUnbounded = SIZE_MAX;
constexpr const char* kTooManyVariants = "a lookbehind has too many lengths; shorten it, or capture it";

// The flag for each of kFlagLetters.
constexpr std::string_view kFlagLetters = "imsxduU";
constexpr bool RegexFlags::* kFlags[]{&RegexFlags::ignores_case,       &RegexFlags::is_multiline,
                                      &RegexFlags::dot_matches_all,    &RegexFlags::has_comments,
                                      &RegexFlags::has_unix_lines,     &RegexFlags::has_unicode_case,
                                      &RegexFlags::has_unicode_classes};

// Part of a translated pattern. PCRE2 looks behind only by a fixed length, so inside a lookbehind `variants`
// holds the same pattern as alternatives that have one length each.
struct Fragment {
  Fragment(std::string fixed = "") : text(std::move(fixed)), variants{text} {}

  std::string text;
  Strings variants;
};

Strings product(const Strings& firsts, const Strings& seconds) {
  if (firsts.size() * seconds.size() > kMaxVariants || firsts[0].size() > kMaxVariantSize)
    throw Error(kTooManyVariants);
  Strings variants;
  for (const std::string& first : firsts) {
    for (const std::string& second : seconds) variants.push_back(first + second);
  }
  return variants;
}

Strings repeated(const Strings& variants, size_t min, size_t max) {
  if (max > kMaxVariants) throw Error(kTooManyVariants);
  Strings all;
  Strings run{""};
  for (size_t count = 0; count <= max; ++count) {
    if (count > 1 && variants.size() == 1) {
      run = {fmt::format("{}{{{}}}", variants[0], count)};
    } else if (count > 0) {
      run = product(run, variants);
    }
    if (count >= min) all.insert(all.end(), run.begin(), run.end());
  }
  if (all.empty()) throw Error("a repetition's minimum is above its maximum");
  return all;
}

// \Q...\E as single escapes, which is how Java reads it too.
std::string without_quotations(std::string_view pattern) {
  std::string plain;
  for (size_t i = 0; i < pattern.size();) {
    if (!pattern.substr(i).starts_with("\\Q")) {
      const size_t size = pattern[i] == '\\' ? 2 : 1;
      plain += pattern.substr(i, size);
      i += size;
      continue;
    }
    const size_t end = std::min(pattern.find("\\E", i + 2), pattern.size());
    for (const char c : pattern.substr(i + 2, end - i - 2)) {
      const bool is_word = (c & 0x80) != 0 || is_letter(c);
      plain += is_word ? std::string(1, c) : fmt::format("\\x{:02x}", c);
    }
    i = end + 2;
  }
  return plain;
}

bool starts_with_word(std::string_view pattern) {
  return pattern.starts_with("\\w") || pattern.starts_with("\\d") ||
         (!pattern.empty() && is_alphanumeric(pattern[0]));
}

struct Translation {
  std::string text;
  size_t groups;
  bool needs_line_endings;  // whether it matters which characters end a line
};

// A recursive-descent parser that writes PCRE2's syntax as it reads.
class Translator : private AtomReader {
 public:
  Translator(std::string_view pattern, Dialect dialect) : AtomReader(pattern, dialect) {}

  Translation translate() {
    const Fragment whole = alternatives().first;
    if (!rest.empty()) throw Error("a ) has no (");
    // Ruby's anchors always match at line breaks.
    return {(dialect == Dialect::kRuby && has_anchors_ ? "(?m)" : "") + whole.text, groups_,
            needs_line_endings_};
  }

 private:
  // Also returns how many alternatives there are.
  std::pair<Fragment, size_t> alternatives() {
    Fragment all = sequence();
    size_t count = 1;
    for (; take("|"); ++count) {
      const Fragment next = sequence();
      all.text += "|" + next.text;
      all.variants.insert(all.variants.end(), next.variants.begin(), next.variants.end());
    }
    return {all, count};
  }

  Fragment sequence() {
    Fragment all;
    bool is_after_word = false;
    for (skip_comments(); !rest.empty() && rest[0] != '|' && rest[0] != ')'; skip_comments()) {
      const Fragment next = quantified(item(is_after_word));
      is_after_word = starts_with_word(next.text) && next.text.find_first_of("?*{") == std::string::npos;
      all.text += next.text;
      if (in_lookbehind_) all.variants = product(all.variants, next.variants);
    }
    return all;
  }

  // The bounds of a leading {n,m}, which is then taken.
  std::optional<std::pair<size_t, size_t>> take_bounds() {
    if (!rest.starts_with('{')) return std::nullopt;
    const size_t close = rest.find_first_not_of("0123456789,", 1);
    if (close == std::string_view::npos || close == 1 || rest[close] != '}') return std::nullopt;
    const Strings parts = split(take_through('}').substr(1), ',');
    std::pair<size_t, size_t> bounds{0, kUnbounded};
    std::from_chars(parts.front().data(), parts.front().data() + parts.front().size(), bounds.first);
    std::from_chars(parts.back().data(), parts.back().data() + parts.back().size(), bounds.second);
    return bounds;
  }

  Fragment quantified(Fragment fragment) {
    skip_comments();
    std::pair<size_t, size_t> bounds;
    if (rest.find_first_of("?*+") == 0) {
      bounds = {rest[0] == '+' ? 1 : 0, rest[0] == '?' ? 1 : kUnbounded};
      fragment.text += rest[0];
      rest.remove_prefix(1);
    } else if (const auto written = take_bounds()) {
      bounds = *written;
      const std::string max = bounds.second == kUnbounded ? "" : std::to_string(bounds.second);
      fragment.text += fmt::format("{{{}{}}}", bounds.first, bounds.first == bounds.second ? "" : "," + max);
    } else {
      return fragment;
    }
    fragment.text += take("?") ? "?" : take("+") ? "+" : "";
    if (in_lookbehind_) fragment.variants = repeated(fragment.variants, bounds.first, bounds.second);
    return fragment;
  }

  Fragment item(bool is_after_word) {
    const bool is_grok_name = rest.starts_with("%{") && rest.size() > 2 && std::isalpha(rest[2] & 0x7F) != 0;
    if (is_grok_name || rest.starts_with("${env:")) return take_through('}') + "}";
    if (take("(")) return group();
    if (rest.find_first_of("?*+") == 0) throw Error("a {} has nothing to repeat", rest[0]);
    const bool any_newline = !flags.has_unix_lines;
    if (take(".")) {
      if (any_newline && !flags.dot_matches_all) needs_line_endings_ = true;
      return {"."};
    }
    for (const std::string_view anchor : {"^", "$", "\\Z"}) {
      if (!take(anchor)) continue;
      has_anchors_ = true;
      if (any_newline && (anchor != "^" || flags.is_multiline)) needs_line_endings_ = true;
      // Java sees no line between CR and LF, and none that starts at the very end.
      const bool is_of_line =
          dialect == Dialect::kJava && flags.is_multiline && any_newline && anchor != "\\Z";
      return std::string(anchor) + (!is_of_line ? "" : anchor == "^" ? R"((?!\z))" : R"((?!(?<=\r)\n))");
    }
    if (rest.starts_with("\\b") || rest.starts_with("\\B")) return boundary(is_after_word);
    for (const char* same : {"\\A", "\\z", "\\G", "\\R", "\\X", "\\K"}) {
      if (take(same)) return {same};
    }
    if (take("\\k<")) return "\\k<" + take_through('>') + ">";
    if (rest.starts_with('\\') && rest.substr(1).find_first_of("123456789") == 0) return back_reference();
    return atom();
  }

  // PCRE2's \b counts only ASCII letters as part of a word, so it is replaced by lookarounds.
  Fragment boundary(bool is_after_word) {
    const bool is_edge = rest[1] == 'b';
    rest.remove_prefix(2);
    const std::string word = flags.has_unicode_classes ? unicode_shorthand('w').pattern() : R"([\w\pL])";
    if (is_edge && is_after_word) return "(?!" + word + ")";
    if (is_edge && starts_with_word(rest) && rest.substr(rest[0] == '\\' ? 2 : 1).find_first_of("?*{") != 0)
      return "(?<!" + word + ")";
    return fmt::format("(?(?<={0})(?{1}{0})|(?{2}{0}))", word, is_edge ? '!' : '=', is_edge ? '=' : '!');
  }

  Fragment back_reference() {
    rest.remove_prefix(1);
    return fmt::format("\\g{{{}}}", take_group_number(rest, groups_));
  }

  // Takes the letters of (?i-s, and returns those that PCRE2 needs.
  std::string take_flags() {
    std::string kept;
    for (bool is_on = true; !rest.empty() && rest[0] != ':' && rest[0] != ')'; rest.remove_prefix(1)) {
      const char letter = rest[0] == 'm' && dialect == Dialect::kRuby ? 's' : rest[0];
      if (contains("-ims", letter)) kept += letter;
      if (letter == '-') {
        is_on = false;
        continue;
      }
      const size_t index = kFlagLetters.find(letter);
      if (index == std::string_view::npos) throw Error("(?{} has no equivalent in PCRE2", letter);
      flags.*kFlags[index] = is_on;
      if (letter == 'U') flags.has_unicode_case = is_on;
    }
    if (kept.ends_with('-')) kept.pop_back();
    return kept;
  }

  // After its opening parenthesis.
  Fragment group() {
    if (take("?#")) return take_through(')').substr(0, 0);
    const RegexFlags outer_flags = flags;
    std::string opening = "(";
    for (const char* kind : {"?<=", "?<!", "?=", "?!", "?>"}) {
      if (opening == "(" && take(kind)) opening += kind;
    }
    if (opening == "(" && (!rest.starts_with('?') || rest.starts_with("?<"))) {
      ++groups_;
      if (take("?<")) opening += "?<" + take_through('>') + ">";
    } else if (opening == "(" && take("?")) {
      const std::string letters = take_flags();
      if (take(")")) return letters.empty() ? "" : "(?" + letters + ")";
      take(":");
      opening += "?" + letters + ":";
    }
    const bool looks_behind = opening == "(?<=" || opening == "(?<!";
    const bool looks_ahead = opening == "(?=" || opening == "(?!";
    const bool was_inside = std::exchange(in_lookbehind_, looks_behind || (in_lookbehind_ && !looks_ahead));
    const size_t groups_before = groups_;
    if (++depth_ > kMaxGroupDepth) throw Error("its groups are nested too deep");
    const auto [inner, count] = alternatives();
    if (!take(")")) throw Error("a ( is not closed");
    --depth_;
    in_lookbehind_ = was_inside;
    flags = outer_flags;

    if (looks_behind && inner.variants.size() > count)
      return lookbehind(opening, inner.variants, groups_ > groups_before);
    Fragment whole(opening + inner.text + ")");
    if (in_lookbehind_ && !looks_ahead && !looks_behind)
      whole.variants = product(product({opening}, inner.variants), {")"});
    return whole;
  }

  static Fragment lookbehind(const std::string& opening, const Strings& variants, bool has_groups) {
    if (!has_groups) return opening + join(variants, "|") + ")";
    // (?| numbers the groups of each alternative alike.
    const std::string any = "(?|(?<=" + join(variants, ")|(?<=") + "))";
    return opening == "(?<=" ? any : "(?!" + any + ")";
  }

  bool in_lookbehind_ = false;
  size_t depth_ = 0;
  size_t groups_ = 0;
  bool needs_line_endings_ = false;
  bool has_anchors_ = false;
};

Translation translate(std::string_view pattern, Dialect dialect) {
  const std::string plain = dialect == Dialect::kJava ? without_quotations(pattern) : std::string(pattern);
  try {
    return Translator(plain, dialect).translate();
  } catch (const Error& error) {
    throw Error("the regex {} cannot be translated: {}", quote(pattern), error.what());
  }
}

}  // namespace

std::string translate_regex(std::string_view pattern, Dialect dialect) {
  auto [text, groups, needs_line_endings] = translate(pattern, dialect);
  if (dialect == Dialect::kJava && needs_line_endings) text.insert(0, "(*ANY)");
  if (text::Regex(text, pattern).group_count() != groups)
    throw Error("the regex {} has optional groups in a lookbehind; write them as (?:...)", quote(pattern));
  return text;
}

std::string translate_regex_part(std::string_view pattern, Dialect dialect) {
  return translate(pattern, dialect).text;
}

std::string anchored(std::string_view part) {
  if (contains(part, "|")) return fmt::format("^(?:{})$", part);
  const bool has_end = part.ends_with('$') && !part.ends_with("\\$");
  return fmt::format("{}{}{}", part.starts_with('^') ? "" : "^", part, has_end ? "" : "$");
}

bool matches(std::string_view regex, std::string_view text) {
  return text::Regex(regex).search(text) == text::Regex::Result::kMatch;
}

std::string literal_regex(std::string_view text) {
  std::string pattern;
  for (const char c : text) {
    if (contains("\\^$.|?*+()[]{}", c)) pattern += '\\';
    pattern += c;
  }
  return pattern;
}

}  // namespace rollway::importers
