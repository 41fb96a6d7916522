#include "controller/translation/grok.h"

#include <sys/stat.h>

#include "controller/translation/scanner.h"
#include "shared/base/error.h"
#include "shared/base/file.h"
#include "shared/base/text.h"

namespace rollway::importing {
namespace {

constexpr size_t kDeepestDefinition = 64;

bool is_folder(const std::string& path) {
  struct stat status{};
  return ::stat(path.c_str(), &status) == 0 && S_ISDIR(status.st_mode);
}

}  // namespace

void GrokTranslator::define_each(std::string_view text) {
  for (const std::string& whole : split(text, '\n')) {
    const std::string_view line = trim(whole);
    if (line.empty() || line.starts_with('#')) continue;
    const size_t gap = line.find_first_of(" \t");
    if (gap == std::string_view::npos) throw Error("{} is not a name and a pattern", quote(line));
    define(std::string(line.substr(0, gap)), std::string(trim(line.substr(gap))));
  }
}

void GrokTranslator::define_from(const std::string& path) {
  if (!is_folder(path)) return define_each(read_configuration(path));
  for (const std::string& name : list_folder(path)) {
    const std::string inner = fmt::format("{}/{}", path, name);
    if (!name.starts_with('.') && !is_folder(inner)) define_each(read_configuration(inner));
  }
}

std::string GrokTranslator::translate(std::string_view pattern) { return translate(pattern, 0); }

std::string GrokTranslator::reference(std::string_view inside, size_t depth) {
  std::vector<std::string> parts = split(inside, ':');
  if (definitions_.has(parts[0]) && !used_.has(parts[0])) {
    // Held first, so that a definition that refers to itself ends, for validation to report.
    used_.set(parts[0], "");
    const std::string definition = translate(definitions_[parts[0]].text(), depth + 1);
    used_.set(parts[0], definition);
  }
  if (parts.size() > 1) parts[1] = field_name_(parts[1]);
  return join(parts, ":");
}

std::string GrokTranslator::translate(std::string_view pattern, size_t depth) {
  if (depth > kDeepestDefinition) throw Error("the grok definitions are nested too deep");
  const std::string regex = translate_regex_part(pattern, dialect_);
  std::string result;
  for (std::string_view rest = regex; !rest.empty();) {
    const bool is_group = rest.starts_with("(?<") && !rest.starts_with("(?<=") && !rest.starts_with("(?<!");
    const bool is_reference = rest.starts_with("%{") && rest.find_first_of("0123456789") != 2;
    const size_t start = is_group ? 3 : is_reference || rest[0] == '\\' ? 2 : 1;
    result += rest.substr(0, start);
    rest.remove_prefix(std::min(start, rest.size()));
    if (!is_group && !is_reference) continue;
    const std::string inside(rest.substr(0, rest.find(is_group ? '>' : '}')));
    result += is_group ? field_name_(inside) : reference(inside, depth);
    rest.remove_prefix(inside.size());
  }
  return result;
}

}  // namespace rollway::importing
