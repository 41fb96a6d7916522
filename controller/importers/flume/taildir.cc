#include <algorithm>
#include <cctype>

#include "controller/importers/common/regex.h"
#include "controller/importers/flume/translators.h"

namespace rollway::importers::flume {
namespace {

std::string literal_glob(std::string_view text) {
  std::string glob;
  for (const char c : text) glob += contains("*?[", c) ? std::string{'[', c, ']'} : std::string{c};
  return glob;
}

// The glob that matches the same names as a translated regex, if there is one.
std::optional<std::string> glob_of(std::string_view regex) {
  if (regex.starts_with('^')) regex.remove_prefix(1);
  std::string glob;
  while (!regex.empty() && regex != "$") {
    size_t size = 2;
    if (regex.starts_with(".*") || regex.starts_with(".+")) {
      glob += regex[1] == '+' ? "?*" : glob.ends_with('*') ? "" : "*";
    } else if (regex.starts_with("\\d")) {
      glob += "[0-9]";
    } else if (regex[0] == '\\' && regex[1] != '\\' && std::ispunct(regex[1] & 0xFF) != 0) {
      glob += literal_glob(regex.substr(1, 1));
    } else if (regex[0] == '[' && regex.find_first_of("\\^[!]", 1) == regex.find(']')) {
      size = regex.find(']') + 1;
      glob += regex.substr(0, size);
    } else if (regex.find_first_of("\\^$|?*+()[{") != 0) {
      size = 1;
      glob += regex[0] == '.' ? '?' : regex[0];
    } else {
      return std::nullopt;
    }
    regex.remove_prefix(size);
  }
  return glob.empty() ? std::nullopt : std::optional(glob);
}

// Files that one tail source can follow together.
struct FileGroup {
  std::string name;
  Strings paths;
  Json regex;
  Json fields;
};

FileGroup read_group(const Settings& source, const std::string& name) {
  const std::string key = "filegroups." + name;
  FileGroup group{name};
  source.in_key(key, [&] {
    const std::string path = source.require(key);
    const size_t start = path.rfind('/') + 1;
    const std::string folder = path.substr(0, start);
    if (contains(folder, "*")) source.note_at(key, "only the file's name is a regex, in Flume too");
    const std::string regex = translate_regex_part(path.substr(start), Dialect::kJava);
    const std::optional<std::string> glob = glob_of(regex);
    group.paths = {literal_glob(folder) + glob.value_or("*")};
    if (!glob) group.regex = anchored(regex);
  });
  for (const Setting& entry : source.take_below("headers." + name)) {
    if (!entry.value.is_null()) group.fields.set(header(entry.key), entry.value);
  }
  return group;
}

}  // namespace

std::vector<ImportedSource> import_taildir(const Settings& source) {
  std::vector<FileGroup> groups;
  for (const std::string& name : words_of(source.require("filegroups"))) {
    FileGroup group = read_group(source, name);
    const auto alike = std::ranges::find_if(groups, [&group](const FileGroup& other) {
      return other.regex == group.regex && other.fields == group.fields;
    });
    if (alike == groups.end()) {
      groups.push_back(std::move(group));
    } else {
      alike->paths.push_back(group.paths[0]);
    }
  }
  source.note({"filegroups", "headers"}, "filegroups does not list this group, so Flume ignores it too");
  source.tuning({"batchSize", "maxBatchCount", "writePosInterval", "cachePatternMatching",
                 "backoffSleepIncrement", "maxBackoffSleep"});
  const Json positions = source.text("positionFile");
  if (positions.is_null())
    source.note_at("",
                   R"(to resume where Flume stopped, set "take_over" to its ~/.flume/taildir_position.json)");
  const std::string path_field = header(source.text("fileHeaderKey", "file"));
  std::vector<ImportedSource> sources;
  for (const FileGroup& group : groups) {
    const Json options =
        component("tail", {{"paths", group.paths},
                           {"include_regex", group.regex},
                           {"start", source.flag("skipToEnd", false) ? "end" : "beginning"},
                           {"take_over", positions},
                           {"path_field", only_if(source.flag("fileHeader", false), path_field)},
                           {"offset_field", only_if(source.flag("byteOffsetHeader", false), "byteoffset")},
                           {"unterminated_timeout", duration_of(source.integer("idleTimeout"))}});
    sources.push_back({options, set_constants(group.fields), groups.size() > 1 ? "-" + group.name : ""});
  }
  return sources;
}

}  // namespace rollway::importers::flume
