#include "shared/text/url_template.h"

#include <cctype>

#include "shared/base/error.h"
#include "shared/base/text.h"

namespace rollway::text {
namespace {

bool is_hex(std::string_view text, size_t index) {
  return index < text.size() && std::isxdigit(static_cast<unsigned char>(text[index])) != 0;
}

// Where the path or the query starts.
size_t target_start(std::string_view text) {
  const size_t scheme_end = text.find("://");
  if (scheme_end == std::string_view::npos) return text.size();
  return std::min(text.find_first_of("/?#", scheme_end + 3), text.size());
}

Url server_of(std::string_view text) {
  const std::string_view authority = text.substr(0, target_start(text));
  if (authority.find("%{") != std::string_view::npos)
    throw Error("a field cannot choose the server; use it only in the path or the query");
  return Url::parse(text);
}

std::string target_of(std::string_view text) {
  const std::string_view target = text.substr(target_start(text));
  return (target.starts_with('/') ? "" : "/") + std::string(target);
}

}  // namespace

Template template_with_escapes(std::string_view text) {
  std::string escaped;
  for (size_t i = 0; i < text.size(); ++i) {
    escaped += text[i];
    if (text[i] != '%') continue;
    const char next = i + 1 < text.size() ? text[i + 1] : ' ';
    if (next == 'd' && is_hex(text, i + 2))
      throw Error("%d and a hex digit could be the day or an escape; write an escape in capitals, as in %D0");
    if (next == '%') {
      escaped += text[++i];
    } else if (is_hex(text, i + 1) && is_hex(text, i + 2)) {
      escaped += '%';
    } else if (next == '{' ? text.find('}', i) == std::string_view::npos
                           : std::string_view("YmdH").find(next) == std::string_view::npos) {
      throw Error("% must be followed by {field}, Y, m, d, H or two hex digits; write %% for a percent sign");
    }
  }
  return Template(escaped);
}

UrlTemplate::UrlTemplate(std::string_view text)
    : server(server_of(trim(text))), target(template_with_escapes(target_of(trim(text)))) {}

}  // namespace rollway::text
