#include "controller/importers/common/regex.h"
#include "shared/base/error.h"
#include "shared/base/text.h"
#include "shared/text/digits.h"
#include "shared/text/regex.h"

namespace rollway::importers {
namespace {

std::string take_name(std::string_view& text, size_t opening_size, char closing) {
  const size_t end = text.find(closing);
  if (end == std::string_view::npos) throw Error("the name of a group is not closed; add the {}", closing);
  std::string name(text.substr(opening_size, end - opening_size));
  text.remove_prefix(end + 1);
  return name;
}

// The number or the name of the group that starts `text`, which is then taken, or "".
std::string take_java_group(std::string_view& text, size_t groups) {
  if (text.starts_with("${")) return take_name(text, 2, '}');
  if (!text.starts_with('$')) return "";
  if (!text::starts_with_digit(text.substr(1)))
    throw Error(R"(a $ must name a group; write \$ for the character)");
  text.remove_prefix(1);
  return std::to_string(text::take_group_number(text, groups));
}

std::string take_ruby_group(std::string_view& text) {
  if (text.starts_with("\\k<")) return take_name(text, 3, '>');
  if (text.starts_with("${env:")) return take_name(text, 2, '}');
  if (!text.starts_with('\\') || text.substr(1).find_first_of("&0123456789") != 0) return "";
  std::string number(1, text[1] == '&' ? '0' : text[1]);
  text.remove_prefix(2);
  return number;
}

}  // namespace

std::string translate_replacement(std::string_view replacement, const std::string& regex, Dialect dialect) {
  const size_t groups = text::Regex(regex).group_count();
  const bool is_java = dialect == Dialect::kJava;
  std::string result;
  while (!replacement.empty()) {
    const std::string group = is_java ? take_java_group(replacement, groups) : take_ruby_group(replacement);
    if (!group.empty()) {
      const bool runs_on =
          text::starts_with_digit(replacement.substr(replacement.starts_with('\\') && is_java ? 1 : 0));
      result += text::starts_with_digit(group) && !runs_on ? "$" + group : "${" + group + "}";
      continue;
    }
    if (is_java && replacement == "\\") throw Error(R"(it ends in a backslash; write \\ for the character)");
    if (replacement.starts_with(is_java ? "\\" : "\\\\")) replacement.remove_prefix(1);
    result += literal_replacement(replacement.substr(0, 1));
    replacement.remove_prefix(1);
  }
  return result;
}

std::string literal_replacement(std::string_view text) {
  return replace_all(replace_all(text, "\\", "\\\\"), "$", "$$");
}

}  // namespace rollway::importers
