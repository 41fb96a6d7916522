#include "controller/importers/common/regex_atoms.h"
#include "shared/base/digits.h"
#include "shared/base/text.h"
#include "shared/text/regex.h"

namespace rollway::importers {
namespace {

// Takes the reference to a group that comes next, and returns its number or name. "" if there is none.
std::string take_java_group(AtomReader& in, size_t groups) {
  if (in.take("${")) return in.take_through('}');
  if (!in.take("$")) return "";
  if (!starts_with_digit(in.rest)) throw Error(R"(a $ must name a group; write \$ for the character)");
  return std::to_string(take_group_number(in.rest, groups));
}

std::string take_ruby_group(AtomReader& in) {
  if (in.take("\\k<")) return in.take_through('>');
  if (in.take("${env:")) return "env:" + in.take_through('}');
  for (const char c : std::string_view("&0123456789")) {
    if (in.take(std::string{'\\', c})) return {c == '&' ? '0' : c};
  }
  return "";
}

}  // namespace

std::string translate_replacement(std::string_view replacement, const std::string& regex, Dialect dialect) {
  const size_t groups = text::Regex(regex).group_count();
  const bool is_java = dialect == Dialect::kJava;
  std::string result;
  for (AtomReader in(replacement, dialect); !in.rest.empty();) {
    const std::string group = is_java ? take_java_group(in, groups) : take_ruby_group(in);
    const bool is_escape = in.rest.starts_with(is_java ? "\\" : "\\\\");
    const std::string_view next = in.rest.substr(is_escape ? 1 : 0, 1);
    if (group.empty()) {
      if (next.empty() && is_escape) throw Error(R"(it ends in a backslash; write \\ for the character)");
      result += literal_replacement(next);
      in.rest.remove_prefix(next.size() + (is_escape ? 1 : 0));
    } else {
      // Without braces, a digit that follows would become part of the number.
      const bool needs_braces = !starts_with_digit(group) || starts_with_digit(next);
      result += needs_braces ? "${" + group + "}" : "$" + group;
    }
  }
  return result;
}

std::string literal_replacement(std::string_view text) {
  return replace_all(replace_all(text, "\\", "\\\\"), "$", "$$");
}

}  // namespace rollway::importers
