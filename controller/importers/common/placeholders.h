#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "controller/importers/common/config_text.h"
#include "shared/base/text.h"
#include "shared/json/json.h"

// The %{field} of templates and the ${NAME} of variables.
namespace rollway::importers {

struct Placeholder {
  std::string_view before;  // the text that leads up to it
  std::string_view inside;
  std::string_view whole;  // with its braces
};

// Takes `text` through the next placeholder that starts with `opening`, such as "${". If there is none, or it
// is not closed, `text` stays as it is.
std::optional<Placeholder> take_placeholder(std::string_view& text, std::string_view opening);

// Gives Rollway's name for another tool's field. It may throw Error.
using FieldTranslation = std::function<std::string(const std::string&)>;
// Filebeat's and Logstash's %{field} and %{+yyyy.MM.dd}, as a Rollway template. Throws Error.
std::string translate_template(std::string_view text, const FieldTranslation& field_of);
// A template that gives this text.
inline std::string literal_template(std::string_view text) { return replace_all(text, "%", "%%"); }

// Letters, digits and '_'.
bool is_variable_name(std::string_view name);
// ${env:NAME}, with a note on what the node needs to resolve it. `fallback` may be null.
std::string environment_reference(std::string_view name, const Json& fallback, uint32_t line,
                                  const Report& report);

}  // namespace rollway::importers
