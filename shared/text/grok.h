#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "shared/text/regex.h"

namespace rollway::text {

// Named patterns, which may refer to each other.
using GrokLibrary = std::map<std::string, std::string, std::less<>>;

const GrokLibrary& builtin_grok_patterns();

// A regex written with %{NAME}, %{NAME:field}, %{NAME:field:type} and (?<field>...).
struct Grok {
  struct Capture {
    size_t group;
    // With dots, also where it was written as [a][b].
    std::string field;
    // As written, or "".
    std::string type;
  };

  // Names are looked up in `own`, then among the built-in patterns. Throws Error.
  static Grok compile(std::string_view pattern, const GrokLibrary& own);

  Regex regex;
  std::vector<Capture> captures;
};

}  // namespace rollway::text
