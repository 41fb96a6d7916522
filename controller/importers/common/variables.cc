#include "controller/importers/common/variables.h"

#include <algorithm>
#include <cctype>

#include "shared/base/text.h"

namespace rollway::importers {

bool is_variable_name(std::string_view name) {
  return !name.empty() &&
         std::ranges::all_of(name, [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; });
}

std::string environment_reference(std::string_view name, const std::optional<std::string>& fallback,
                                  uint32_t line, const Report& report) {
  report.note(line, fmt::format("the node needs {0} in its environment, and --allow-env {0}", name));
  return fmt::format("${{env:{}{}}}", name, fallback ? ":-" + *fallback : "");
}

std::string translate_variables(std::string_view text, uint32_t line, const Report& report) {
  std::string result;
  for (size_t start = text.find("${"); text.find('}', start) != std::string_view::npos;
       start = text.find("${")) {
    const size_t end = text.find('}', start);
    const std::string_view inside = text.substr(start + 2, end - start - 2);
    const std::string_view name = inside.substr(0, inside.find(':'));
    std::optional<std::string> fallback;
    if (name != inside) fallback = inside.substr(name.size() + 1);
    if (fallback && fallback->find("${") != std::string::npos) {
      report.error(line,
                   fmt::format("Logstash reads no variable in the default of {}; write one value", name));
      fallback.reset();
    }
    // Logstash allows dots in a name.
    if (is_variable_name(replace_all(name, ".", "_"))) {
      result += text.substr(0, start);
      result += environment_reference(name, fallback, line, report);
    } else {
      result += text.substr(0, end + 1);
    }
    text.remove_prefix(end + 1);
  }
  return result.append(text);
}

}  // namespace rollway::importers
