#include "node/sources/files/scanning/glob.h"

#include <dirent.h>
#include <fnmatch.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <cstdlib>
#include <set>
#include <span>

#include "shared/base/error.h"
#include "shared/base/text.h"

namespace rollway::sources::files {
namespace {

using Segments = std::span<const std::string>;

std::vector<std::string> segments_of(const std::string& path) {
  std::vector<std::string> segments;
  for (std::string& segment : split(path, '/')) {
    const bool is_redundant =
        segment.empty() || (segment == "**" && !segments.empty() && segments.back() == "**");
    if (segments.empty() || !is_redundant) segments.push_back(std::move(segment));
  }
  return segments;
}

std::vector<std::string> pattern_of(const std::string& text) {
  std::vector<std::string> segments = segments_of(text);
  if (!segments.empty() && segments.back() == "**") segments.emplace_back("*");
  return segments;
}

bool fits(const std::string& pattern, const std::string& name, int flags) {
  return ::fnmatch(pattern.c_str(), name.c_str(), flags) == 0;
}

bool fits(Segments pattern, Segments path, int flags) {
  if (pattern.empty() || path.empty()) return pattern.empty() && path.empty();
  if (pattern[0] == "**")
    return fits(pattern.subspan(1), path, flags) || fits(pattern, path.subspan(1), flags);
  return fits(pattern[0], path[0], flags) && fits(pattern.subspan(1), path.subspan(1), flags);
}

// The one name that a segment matches, if it has no wildcard.
std::optional<std::string> literal_of(std::string_view segment) {
  std::string name;
  for (size_t i = 0; i < segment.size(); ++i) {
    if (segment[i] == '*' || segment[i] == '?' || segment[i] == '[') return std::nullopt;
    if (segment[i] == '\\' && i + 1 < segment.size()) ++i;
    name += segment[i];
  }
  return name;
}

bool is_absence(int code) { return code == ENOENT || code == ENOTDIR; }

// Sets errno if it fails.
bool read_folder(const std::string& folder, std::vector<Folders::Entry>& entries) {
  const std::unique_ptr<DIR, int (*)(DIR*)> stream(::opendir(folder.c_str()), ::closedir);
  if (!stream) return false;
  while (const dirent* entry = ::readdir(stream.get())) {
    const std::string_view name = entry->d_name;
    if (name == "." || name == "..") continue;
    entries.push_back({std::string(name), entry->d_type == DT_DIR,
                       entry->d_type == DT_LNK || entry->d_type == DT_UNKNOWN, entry->d_ino});
  }
  std::ranges::sort(entries, {}, &Folders::Entry::name);
  return true;
}

}  // namespace

void Folders::watch(const std::string& folder, bool holds_files) {
  const auto [known, is_new] = watched_.emplace(folder, holds_files);
  if (!is_new && (known->second || !holds_files)) return;
  known->second = holds_files;
  watch_(folder, holds_files);
}

const std::vector<Folders::Entry>& Folders::list(const std::string& folder, bool holds_files) {
  watch(folder, holds_files);
  const auto [known, is_new] = listed_.try_emplace(folder);
  if (is_new && !read_folder(folder, known->second) && !is_absence(errno))
    troubles[folder] = system_error("cannot list", folder).what();
  return known->second;
}

const std::vector<Folders::Entry>& Folders::peek(const std::string& folder) {
  if (const auto listed = listed_.find(folder); listed != listed_.end()) return listed->second;
  const auto [known, is_new] = peeked_.try_emplace(folder);
  if (is_new) read_folder(folder, known->second);
  return known->second;
}

bool Folders::holds(std::string_view path) const {
  return std::ranges::any_of(std::array{&listed_, &peeked_}, [&](const auto* folders) {
    const auto folder = folders->find(folder_of(path));
    return folder != folders->end() &&
           std::ranges::binary_search(folder->second, name_in(path), {},
                                      [](const Entry& entry) { return std::string_view(entry.name); });
  });
}

bool Folders::has_changed(const std::string& folder) {
  auto before = listed_.extract(folder);
  if (!before) before = peeked_.extract(folder);
  return !before || before.mapped() != list(folder, true);
}

// Follows one pattern down the tree, keeping both the path as written and where it really leads.
class Glob::Walk {
 public:
  Walk(const Glob& glob, Folders& folders, const OnLeaf& on_leaf, std::vector<FoundFile>& found)
      : glob_(glob), folders_(folders), on_leaf_(on_leaf), found_(found) {}

  void begin(Segments pattern) {
    if (pattern.empty()) return;
    if (pattern[0].empty()) return walk("/", "/", pattern.subspan(1));
    if (const auto here = resolve(".", ".")) walk("", *here, pattern);
  }

 private:
  void walk(const std::string& glob_path, const std::string& folder, Segments rest) {
    if (rest.empty() || !visited_.emplace(folder, rest.size()).second) return;
    const bool is_last = rest.size() == 1;
    if (is_last && on_leaf_) on_leaf_(folder, glob_path);
    if (const auto name = literal_of(rest[0])) {
      const std::string path = path_in(folder, *name);
      struct stat info{};
      // A folder on the way is watched only if what follows is missing, or a link that may change.
      const bool is_real_folder = !is_last && ::lstat(path.c_str(), &info) == 0 && S_ISDIR(info.st_mode);
      if (!is_real_folder) folders_.watch(folder, is_last);
      if (is_last && ::stat(path.c_str(), &info) == 0 && S_ISDIR(info.st_mode)) {
        troubles_[path] =
            fmt::format(R"({0} is a folder; for its files write "{0}/*")", path_in(glob_path, *name));
      }
      const bool may_be_link = !is_real_folder || *name == "." || *name == "..";
      return visit(glob_path, folder, {*name, is_real_folder, may_be_link}, rest.subspan(1));
    }
    const bool is_deep = rest[0] == "**";
    if (is_deep) walk(glob_path, folder, rest.subspan(1));
    for (const Folders::Entry& entry : folders_.list(folder, is_last)) {
      if (fits(rest[0], entry.name, FNM_PERIOD))
        visit(glob_path, folder, entry, is_deep ? rest : rest.subspan(1));
    }
  }

  void visit(const std::string& above, const std::string& folder, const Folders::Entry& entry,
             Segments rest) {
    if (!entry.may_be_link && entry.is_folder == rest.empty()) return;
    std::string glob_path = path_in(above, entry.name);
    if (rest.empty() && glob_.excludes(glob_path)) return;
    std::optional<std::string> path = path_in(folder, entry.name);
    if (entry.may_be_link) {
      if (rest.empty()) watch_links(*path);
      path = resolve(glob_path, *path);
      if (!path) return;
    }
    if (rest.empty()) return add_file(std::move(glob_path), std::move(*path));
    if (rest[0] == "**" && entry.name[0] != '.' && path_in(folder, "").starts_with(path_in(*path, ""))) {
      troubles_[glob_path] =
          fmt::format("{} is a symlink loop: it leads back to {}; remove it", glob_path, *path);
    } else {
      walk(glob_path, *path, rest);
    }
  }

  void add_file(std::string glob_path, std::string path) {
    try {
      if (const auto stat = stat_file(path)) found_.push_back({std::move(glob_path), std::move(path), *stat});
    } catch (const Error& error) {
      troubles_[glob_path] = error.what();
    }
  }

  // Any link of a chain may be pointed elsewhere, and the file at its end may not exist yet.
  void watch_links(std::string path) {
    constexpr int kMaxLinks = 8;
    std::array<char, PATH_MAX> target;
    for (int links = 0; links < kMaxLinks; ++links) {
      const ssize_t size = ::readlink(path.c_str(), target.data(), target.size());
      if (size <= 0) return;
      const std::string next(target.data(), size);
      path = next.starts_with('/') ? next : path_in(parent_folder(path), next);
      if (::realpath(parent_folder(path).c_str(), target.data()) == nullptr) return;
      folders_.watch(target.data(), true);
    }
  }

  std::optional<std::string> resolve(const std::string& glob_path, const std::string& path) {
    std::array<char, PATH_MAX> real;
    if (::realpath(path.c_str(), real.data()) != nullptr) return real.data();
    if (errno == ELOOP) {
      troubles_[glob_path] = fmt::format("{} is a symlink loop; remove or exclude it", glob_path);
    } else if (!is_absence(errno)) {
      troubles_[glob_path] = system_error("cannot reach", glob_path).what();
    }
    return std::nullopt;
  }

  const Glob& glob_;
  Folders& folders_;
  Troubles& troubles_ = folders_.troubles;
  const OnLeaf& on_leaf_;
  std::vector<FoundFile>& found_;
  std::set<std::pair<std::string, size_t>> visited_;
};

Glob::Glob(const std::vector<std::string>& patterns, std::vector<std::string> excludes) {
  for (const std::string& pattern : patterns) patterns_.push_back(pattern_of(pattern));
  for (std::string& pattern : excludes) {
    if (pattern.find('/') == std::string::npos) {
      excluded_names_.push_back(std::move(pattern));
      continue;
    }
    if (pattern.ends_with('/')) pattern += "**";
    excluded_paths_.push_back(pattern_of(pattern.starts_with('/') ? pattern : "**/" + pattern));
  }
}

std::string Glob::escape(std::string_view path) {
  std::string pattern;
  for (const char letter : path) {
    if (std::string_view("*?[\\").find(letter) != std::string_view::npos) pattern += '\\';
    pattern += letter;
  }
  return pattern;
}

bool Glob::matches(const std::string& glob_path) const {
  const std::vector<std::string> path = segments_of(glob_path);
  const auto matches_path = [&](const Pattern& pattern) { return fits(pattern, path, FNM_PERIOD); };
  return std::ranges::any_of(patterns_, matches_path) && !excludes(glob_path);
}

bool Glob::excludes(const std::string& glob_path) const {
  const auto by_name = [&](const std::string& one) { return fits(one, std::string(name_in(glob_path)), 0); };
  const auto by_path = [&](const Pattern& one) { return fits(one, segments_of(glob_path), 0); };
  return std::ranges::any_of(excluded_names_, by_name) || std::ranges::any_of(excluded_paths_, by_path);
}

std::vector<FoundFile> Glob::expand(Folders& folders, const OnLeaf& on_leaf) const {
  std::vector<FoundFile> found;
  for (const Pattern& pattern : patterns_) Walk(*this, folders, on_leaf, found).begin(pattern);
  return found;
}

}  // namespace rollway::sources::files
