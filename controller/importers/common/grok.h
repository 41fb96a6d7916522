#pragma once

#include <set>
#include <string>
#include <string_view>

#include "controller/importers/common/placeholders.h"
#include "controller/importers/common/regex.h"
#include "controller/importers/common/settings.h"

namespace rollway::importers {

// Translates another tool's grok patterns, with the definitions that they use. Its methods throw Error.
class GrokTranslator {
 public:
  // `field_of` names the field that a capture writes.
  GrokTranslator(Dialect dialect, FieldTranslation field_of);

  void define(const std::string& name, const std::string& pattern) { definitions_.set(name, pattern); }
  // Lines of "NAME pattern".
  void define_each(std::string_view text);
  // The files of such lines, or folders of them, that `key` lists. Reports those that it cannot read.
  void define_from(const Settings& settings, std::string_view key);

  std::string translate(std::string_view pattern, size_t depth = 0);
  // The definitions that the patterns translated so far need, or null.
  const Json& used() const { return used_; }

 private:
  // Renames the captures of a pattern in Rollway's syntax, and collects the definitions that it needs.
  std::string rename_captures(std::string_view pattern, size_t depth);
  std::string translate_reference(std::string_view inside, size_t depth);
  void use(const std::string& name, size_t depth);

  Dialect dialect_;
  FieldTranslation field_of_;
  Json definitions_;
  Json used_;
  std::set<std::string> visited_;
};

}  // namespace rollway::importers
