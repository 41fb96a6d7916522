#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "controller/translation/regex.h"
#include "shared/json/json.h"

namespace rollway::importing {

// Another tool's grok patterns, with the definitions that they use. Its methods throw Error.
class GrokTranslator {
 public:
  // Gives Rollway's name for the field that a pattern captures to.
  using FieldName = std::function<std::string(const std::string&)>;

  GrokTranslator(Dialect dialect, FieldName field_name)
      : dialect_(dialect), field_name_(std::move(field_name)) {}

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
  std::string reference(std::string_view inside, size_t depth);

  Dialect dialect_;
  FieldName field_name_;
  Json definitions_;
  Json used_;
};

}  // namespace rollway::importing
