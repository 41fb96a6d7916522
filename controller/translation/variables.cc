#include "controller/translation/variables.h"

#include <algorithm>
#include <cctype>

namespace rollway::importing {

std::string translate_variables(std::string_view text, uint32_t line, const Report& report) {
  const auto is_in_name = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  std::string result;
  for (size_t start = text.find("${"); text.find('}', start) != std::string_view::npos;
       start = text.find("${")) {
    const size_t end = text.find('}', start);
    const std::string_view inside = text.substr(start + 2, end - start - 2);
    const std::string_view name = inside.substr(0, inside.find(':'));
    const std::string_view fallback = inside.substr(name.size());
    if (name.empty() || !std::all_of(name.begin(), name.end(), is_in_name)) {
      result += text.substr(0, end + 1);
    } else {
      // ":?" gives the message for a variable that must be set.
      const bool has_default = !fallback.empty() && !fallback.starts_with(":?");
      result += fmt::format("{}${{env:{}{}{}}}", text.substr(0, start), name, has_default ? ":-" : "",
                            has_default ? fallback.substr(1) : "");
      report.note(line, fmt::format("the node needs {0} in its environment, and --allow-env {0}", name));
    }
    text.remove_prefix(end + 1);
  }
  return result.append(text);
}

}  // namespace rollway::importing
