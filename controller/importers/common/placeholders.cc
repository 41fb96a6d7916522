#include "controller/importers/common/placeholders.h"

#include <algorithm>
#include "shared/base/text.h"

namespace rollway::importers {
namespace {

std::string translate_date(std::string_view pattern) {
  static const WordTable kEscapes{{"yyyy", "%Y"}, {"YYYY", "%Y"}, {"uuuu", "%Y"},
                                  {"MM", "%m"},   {"dd", "%d"},   {"HH", "%H"}};
  std::string result;
  while (!pattern.empty()) {
    const std::string_view run = pattern.substr(0, pattern.find_first_not_of(pattern[0]));
    const std::optional<std::string_view> escape = look_up(run, kEscapes);
    if (!escape && (is_letter(run[0]) || run[0] == '\'' || run[0] == '%'))
      throw Error("a template can show yyyy, MM, dd and HH, not {}; make a field with parse_time",
                  quote(run));
    result += escape.value_or(run);
    pattern.remove_prefix(run.size());
  }
  return result;
}

}  // namespace

std::optional<Placeholder> take_placeholder(std::string_view& text, std::string_view opening) {
  const size_t start = text.find(opening);
  const size_t end = text.find('}', start);
  if (end == std::string_view::npos) return std::nullopt;
  const std::string_view all = std::exchange(text, text.substr(end + 1)).substr(0, end);
  return Placeholder{
      all.substr(0, start), all.substr(start + opening.size()), {all.data() + start, text.data()}};
}

std::string translate_template(std::string_view text, const FieldTranslation& field_of) {
  std::string result;
  while (const std::optional<Placeholder> found = take_placeholder(text, "%{")) {
    const std::string inside(found->inside);
    // Logstash also writes a date as %{{yyyy}}.
    if (inside.starts_with('{') && text.starts_with('}')) text.remove_prefix(1);
    const bool is_date = inside.find_first_of("+{") == 0;
    result += literal_template(found->before);
    result += is_date ? translate_date(inside.substr(1)) : "%{" + field_of(inside) + "}";
  }
  return result + literal_template(text);
}

bool is_variable_name(std::string_view name) {
  return !name.empty() && std::ranges::all_of(name, [](char c) { return is_alphanumeric(c) || c == '_'; });
}

std::string environment_reference(std::string_view name, const Json& fallback, uint32_t line,
                                  const Report& report) {
  report.note(line, fmt::format("the node needs {0} in its environment, and --allow-env {0}", name));
  return fmt::format("${{env:{}{}}}", name, fallback.is_null() ? "" : ":-" + fallback.text());
}

}  // namespace rollway::importers
