#include "controller/importers/common/grok.h"

#include <sys/stat.h>

#include "controller/importers/common/config_text.h"
#include "shared/base/error.h"
#include "shared/base/file.h"
#include "shared/base/text.h"
#include "shared/text/grok.h"

namespace rollway::importers {
namespace {

constexpr size_t kMaxDefinitionDepth = 64;

bool is_folder(const std::string& path) {
  struct stat status{};
  return ::stat(path.c_str(), &status) == 0 && S_ISDIR(status.st_mode);
}

}  // namespace

GrokTranslator::GrokTranslator(Dialect dialect, FieldName field_name)
    : dialect_(dialect), field_name_(std::move(field_name)) {
  if (dialect != Dialect::kJava) return;
  // In a morphline these stop at the end of a line, unlike the built-in ones.
  define("DATA", ".*?");
  define("GREEDYDATA", ".*");
}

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

void GrokTranslator::use(const std::string& name, size_t depth) {
  // A definition that refers to itself ends here, for validation to report.
  if (!visited_.insert(name).second) return;
  if (definitions_.has(name)) {
    used_.set(name, "");
    const std::string definition = translate(definitions_[name].text(), depth + 1);
    used_.set(name, definition);
  } else if (const auto found = text::builtin_grok_patterns().find(name);
             found != text::builtin_grok_patterns().end()) {
    // A built-in pattern may use one of the user's definitions, and its fields may need other names.
    const std::string renamed =
        rename_captures(replace_all(found->second, ":@body}", ":message}"), depth + 1);
    if (renamed != found->second) used_.set(name, renamed);
  }
}

std::string GrokTranslator::reference(std::string_view inside, size_t depth) {
  std::vector<std::string> parts = split(inside, ':');
  use(parts[0], depth);
  if (parts.size() > 1) parts[1] = field_name_(parts[1]);
  return join(parts, ":");
}

std::string GrokTranslator::translate(std::string_view pattern, size_t depth) {
  if (depth > kMaxDefinitionDepth) throw Error("the grok definitions are nested too deep");
  return rename_captures(translate_regex_part(pattern, dialect_), depth);
}

std::string GrokTranslator::rename_captures(std::string_view pattern, size_t depth) {
  std::string result;
  for (std::string_view rest = pattern; !rest.empty();) {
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

}  // namespace rollway::importers
