#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "controller/importers/common/config_text.h"
#include "controller/importers/common/regex.h"

namespace rollway::importers {

// A set of characters, in PCRE2's syntax.
struct CharacterSet {
  // What stands between the brackets of a class.
  std::string members;
  bool is_negated = false;

  // A pattern that matches one character of the set.
  std::string pattern() const;
};

// The set that Java or Ruby writes as \p{name}. `is_unicode` widens the POSIX names. Throws Error.
CharacterSet named_set(std::string_view name, bool is_unicode);
// \d, \s or \w in their Unicode meaning, or the opposite for a capital.
CharacterSet unicode_shorthand(char letter);

// The flags whose meaning differs in PCRE2, as they stand at one place in a pattern.
struct RegexFlags {
  bool ignores_case = false;
  bool has_unicode_case = false;
  bool has_unicode_classes = false;
  bool has_comments = false;
  bool has_unix_lines = false;
  bool dot_matches_all = false;
  bool is_multiline = false;
};

// Reads the parts of a pattern that match one character each. Its methods throw Error.
class AtomReader {
 public:
  AtomReader(std::string_view pattern, Dialect dialect) : rest(pattern), dialect(dialect) {}

  // A literal, an escape or a class, as a PCRE2 pattern that a quantifier can follow.
  std::string atom();

  bool take(std::string_view text);
  // Returns the text before `end`, and takes `end` too.
  std::string take_through(char end);
  void skip_comments();

  std::string_view rest;
  Dialect dialect;
  RegexFlags flags;

 private:
  struct Union;

  uint32_t take_character();
  uint32_t take_number(int base, size_t max_digits);
  uint32_t take_literal();
  std::optional<CharacterSet> take_set();
  void add_member(Union& members);
  Union take_class(size_t depth);
  bool folds_wrongly(uint32_t character) const;
};

}  // namespace rollway::importers
