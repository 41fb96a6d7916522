#pragma once

#include <string>
#include <string_view>

namespace rollway::importers {

// Characters, as PCRE2 names them.
struct CharacterSet {
  // What stands between the brackets of a class.
  std::string members;
  bool is_negated = false;

  // A pattern for one of them.
  std::string pattern() const;
};

// The set that Java or Ruby writes as \p{name}. `is_unicode` widens the POSIX names. Throws Error.
CharacterSet named_set(std::string_view name, bool is_unicode);
// \d, \s or \w in their Unicode meaning, or the opposite for a capital.
CharacterSet unicode_shorthand(char letter);

}  // namespace rollway::importers
