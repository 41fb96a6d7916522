#include "controller/importers/common/grok.h"

#include <algorithm>
#include <filesystem>

#include "shared/base/file.h"
#include "shared/base/text.h"
#include "shared/text/grok.h"

namespace rollway::importers {
namespace {

constexpr size_t kMaxDefinitionDepth = 64;

// The file itself, or the files in a folder.
Strings files_at(const std::string& path) {
  std::error_code ignored;
  if (!std::filesystem::is_directory(path, ignored)) return {path};
  Strings files;
  for (const std::string& name : list_folder(path)) {
    const std::string file = fmt::format("{}/{}", path, name);
    if (!name.starts_with('.') && !std::filesystem::is_directory(file, ignored)) files.push_back(file);
  }
  return files;
}

}  // namespace

GrokTranslator::GrokTranslator(Dialect dialect, FieldTranslation field_of)
    : dialect_(dialect), field_of_(std::move(field_of)) {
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

void GrokTranslator::define_from(const Settings& settings, std::string_view key) {
  for (const std::string& path : settings.texts(key)) {
    try {
      for (const std::string& file : files_at(path)) define_each(read_configuration(file));
    } catch (const Error& error) {
      settings.error_at(key, fmt::format("{}; only Rollway's built-in patterns are known", error.what()));
    }
  }
}

void GrokTranslator::use(const std::string& name, size_t depth) {
  // A definition that refers to itself ends here, for validation to report.
  if (!visited_.insert(name).second) return;
  const auto& builtin = text::builtin_grok_patterns();
  if (definitions_.has(name)) {
    // Reserves its place, so that it is listed before the definitions that it uses.
    used_.set(name, "");
    used_.set(name, translate(definitions_[name].text(), depth + 1));
  } else if (const auto found = builtin.find(name); found != builtin.end()) {
    // A built-in pattern may use one of the user's definitions, and its fields may need other names.
    const std::string text = rename_captures(replace_all(found->second, ":@body}", ":message}"), depth + 1);
    if (text != found->second) used_.set(name, text);
  }
}

std::string GrokTranslator::translate_reference(std::string_view inside, size_t depth) {
  Strings parts = split(inside, ':');
  use(parts[0], depth);
  if (parts.size() > 1) parts[1] = field_of_(parts[1]);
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
    result += is_group ? field_of_(inside) : translate_reference(inside, depth);
    rest.remove_prefix(inside.size());
  }
  return result;
}

}  // namespace rollway::importers
