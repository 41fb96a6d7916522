#include "node/sources/files/scanning/scan.h"

#include <algorithm>
#include <cerrno>

namespace rollway::sources::files {

Scan::Scan(const FileScanner& owner, SourceFiles& tracked, const Folders::Watch& watch)
    : scanner(owner), source(tracked), folders(watch, result.troubles) {
  matched = glob.expand(folders, std::bind_front(&RotationFinder::add_leaf, &finder));
  std::erase_if(matched, [&](const FoundFile& found) { return !options.accepts(found.glob_path); });
  by_inode_.reserve(matched.size());
  for (FoundFile& found : matched) {
    // A file that several paths reach is read once, under the first.
    found.is_claimed = find(found.stat) != nullptr;
    if (!found.is_claimed) by_inode_.emplace(found.stat.inode, &found);
  }
  if (is_first) select_active_files();
  for (const auto& file : source.files) {
    last_generation_ = std::max(last_generation_, file->generation);
    if (!file->run.is_inactive && !file->is_forgotten) files.push_back(file.get());
  }

  if (!options.rotates) return;
  for (const FoundFile& found : matched) finder.add_file(found.path, found.path);
  for (const TrackedFile* file : files) finder.add_file(file->live_path, file->rotated_path());
  for (const FoundFile& found : scanner.rotated_glob_.expand(folders)) finder.add_declared(found.path);
  finder.list_beside();
}

// A source that starts inherits positions from other sources. It keeps those of paths that it no longer
// follows, in case they are added again.
void Scan::select_active_files() {
  const auto is_wanted = [&](const TrackedFile& file) {
    const FoundFile* found = find(file.stat);
    return scanner.follows(file.glob_path) || (found != nullptr && found->path == file.path);
  };
  // Another topology's source may just not have started yet, so only new paths are inherited from it.
  positions.inherit(source, [&](const SourceFiles& owner, const TrackedFile& file) {
    return is_wanted(file) && (owner.topology == source.topology || is_new_path(file.glob_path));
  });
  for (const auto& file : source.files) {
    file->run.is_inactive = !is_wanted(*file);
    if (!file->run.is_inactive) continue;
    file->handle.reset();
    if (!file_exists(file->path)) source.forget(*file);
  }
}

FoundFile* Scan::add_unmatched(const std::string& path) {
  std::optional<FileStat> stat;
  try {
    stat = stat_file(path);
  } catch (const Error&) {
    return nullptr;  // the topology did not ask for this file
  }
  if (!stat) return nullptr;
  if (FoundFile* known = find(*stat)) return known;
  const auto [added, is_new] = unmatched_.emplace(path, FoundFile{"", path, *stat});
  if (is_new) by_inode_.emplace(stat->inode, &added->second);
  is_racing = is_racing || !is_new;
  return &added->second;
}

FoundFile* Scan::find(const FileStat& stat) {
  for (auto [entry, end] = by_inode_.equal_range(stat.inode); entry != end; ++entry) {
    if (entry->second->stat.is_same_inode(stat)) return entry->second;
  }
  return nullptr;
}

std::vector<FoundFile*> Scan::unclaimed() const {
  std::vector<FoundFile*> unknown;
  for (const auto& [inode, found] : by_inode_) {
    if (!found->is_claimed) unknown.push_back(found);
  }
  return unknown;
}

std::shared_ptr<OpenFile> Scan::open(const FoundFile& found, bool reports_failure) {
  try {
    std::shared_ptr<OpenFile> handle = positions.open(found.path, options.text_unit);
    if (handle->stat().is_same_inode(found.stat)) return handle;
  } catch (const Error& error) {
    if (error.code() != ENOENT) {
      if (reports_failure) result.troubles[found.is_matched() ? found.glob_path : found.path] = error.what();
      return nullptr;
    }
  }
  is_racing = true;
  return nullptr;
}

void Scan::assign_generation(TrackedFile& file) {
  file.generation = ++last_generation_;
  file.is_unsaved = true;
}

}  // namespace rollway::sources::files
