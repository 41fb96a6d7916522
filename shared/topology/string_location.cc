#include "shared/topology/string_location.h"

#include "shared/base/digits.h"

namespace rollway::topology {
namespace {

void skip_character(std::string_view& text) {
  do text.remove_prefix(1);
  while (!text.empty() && (text[0] & 0xC0) == 0x80);
}

// The bytes of UTF-8 that a \u escape stands for. Each half of a surrogate pair counts as two.
size_t size_of_escape(std::string_view digits) {
  const unsigned code = parse_number<unsigned>(digits, 16).value_or(0);
  return code < 0x80 ? 1 : code < 0x800 || (code >= 0xD800 && code <= 0xDFFF) ? 2 : 3;
}

}  // namespace

Location locate_in_string(std::string_view document, Location quote, size_t offset) {
  if (document.starts_with("\xEF\xBB\xBF")) document.remove_prefix(3);
  for (uint32_t line = 1; line < quote.line; ++line) document.remove_prefix(document.find('\n') + 1);
  for (uint32_t column = 1; column < quote.column && !document.empty(); ++column) skip_character(document);
  if (quote.line == 0 || !document.starts_with('"')) return quote;
  document.remove_prefix(1);
  Location location{quote.line, quote.column + 1};
  for (size_t read = 0; read < offset && !document.empty();) {
    const size_t width = document.starts_with("\\u") ? 6 : document[0] == '\\' ? 2 : 1;
    if (width == 1) {
      const size_t before = document.size();
      skip_character(document);
      read += before - document.size();
    } else {
      read += width == 6 ? size_of_escape(document.substr(2, 4)) : 1;
      document.remove_prefix(std::min(width, document.size()));
    }
    location.column += width;
  }
  return location;
}

}  // namespace rollway::topology
