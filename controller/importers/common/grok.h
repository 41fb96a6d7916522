#pragma once

#include <functional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "controller/importers/common/regex.h"
#include "shared/json/json.h"

namespace rollway::importers {

// Another tool's grok patterns, with the definitions that they use. Its methods throw Error.
class GrokTranslator {
 public:
  // Gives Rollway's name for the field that a pattern captures to.
  using FieldName = std::function<std::string(const std::string&)>;

  GrokTranslator(Dialect dialect, FieldName field_name);

  void define(const std::string& name, const std::string& pattern) { definitions_.set(name, pattern); }
  // Lines of "NAME pattern".
  void define_each(std::string_view text);
  // A file of such lines, or each file in a folder.
  void define_from(const std::string& path);

  std::string translate(std::string_view pattern);
  // The definitions that the patterns translated so far need, or null.
  const Json& used() const { return used_; }

 private:
  std::string translate(std::string_view pattern, size_t depth);
  // Renames the captures of a pattern that is in Rollway's syntax, and collects the definitions that it
  // needs.
  std::string rename_captures(std::string_view pattern, size_t depth);
  std::string reference(std::string_view inside, size_t depth);
  void use(const std::string& name, size_t depth);

  Dialect dialect_;
  FieldName field_name_;
  Json definitions_;
  Json used_;
  std::set<std::string> visited_;
};

}  // namespace rollway::importers
