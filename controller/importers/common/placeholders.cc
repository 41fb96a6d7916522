#include "controller/importers/common/placeholders.h"

#include <algorithm>
#include <cctype>

#include "controller/importers/common/steps.h"
#include "shared/base/error.h"
#include "shared/base/text.h"

namespace rollway::importers {
namespace {

std::string translate_date(std::string_view pattern) {
  std::string result;
  for (size_t i = 0, count = 1; i < pattern.size(); i += count) {
    count = std::min(pattern.find_first_not_of(pattern[i], i), pattern.size()) - i;
    const std::string_view run = pattern.substr(i, count);
    if (is_among(run, {"yyyy", "YYYY", "uuuu"})) {
      result += "%Y";
    } else if (is_among(run, {"MM", "dd", "HH"})) {
      result += run == "MM" ? "%m" : run == "dd" ? "%d" : "%H";
    } else if (std::isalpha(static_cast<unsigned char>(run[0])) == 0 && run[0] != '\'' && run[0] != '%') {
      result += run;
    } else {
      throw Error("a template can show yyyy, MM, dd and HH, not {}; make a field with parse_time",
                  quote(run));
    }
  }
  return result;
}

}  // namespace

std::string translate_template(std::string_view text,
                               const std::function<std::string(const std::string&)>& field_of) {
  std::string result;
  for (size_t start = text.find("%{"); text.find('}', start) != std::string_view::npos;
       start = text.find("%{")) {
    size_t end = text.find('}', start);
    const std::string inside(text.substr(start + 2, end - start - 2));
    result += literal_template(text.substr(0, start));
    if (inside.starts_with('{') && text.substr(end).starts_with("}}")) ++end;
    result +=
        inside.find_first_of("+{") == 0 ? translate_date(inside.substr(1)) : "%{" + field_of(inside) + "}";
    text.remove_prefix(end + 1);
  }
  return result + literal_template(text);
}

}  // namespace rollway::importers
