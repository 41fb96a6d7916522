#include "node/sources/files/scanning/file_scanner.h"

#include <algorithm>
#include <cerrno>
#include <unordered_set>

#include "node/sources/files/scanning/scan.h"

namespace rollway::sources::files {
namespace {

// How long a rotation may take, from the rename to the finished archive, without a scan seeing any of it.
constexpr std::chrono::nanoseconds kRotationTime = 10s;

}  // namespace

FileScanner::FileScanner(Positions& positions, ScanOptions options)
    : positions_(positions),
      options_(std::move(options)),
      glob_(options_.patterns, options_.excludes),
      rotated_glob_(options_.rotated_patterns) {}

bool FileScanner::follows(const std::string& glob_path) const {
  return glob_.matches(glob_path) && (!options_.accepts || options_.accepts(glob_path));
}

std::optional<status::FileExplanation> FileScanner::explain(const std::string& glob_path) const {
  const auto pattern = std::find_if(options_.patterns.begin(), options_.patterns.end(),
                                    [&](const std::string& one) { return Glob({one}).matches(glob_path); });
  if (pattern == options_.patterns.end()) return {};
  status::FileExplanation answer{*pattern};
  if (options_.accepts && !options_.accepts(glob_path)) answer.excluded_by = "the source's regexes";
  for (const std::string& exclude : options_.excludes) {
    if (Glob({}, {exclude}).excludes(glob_path)) answer.excluded_by = exclude;
  }
  return answer;
}

FileScanner::Result FileScanner::run(SourceFiles& source, const Folders::Watch& watch) {
  for (bool may_repeat = true;; may_repeat = false) {
    Scan pass(*this, source, watch);
    if (!pass.run(may_repeat)) continue;
    if (std::exchange(is_first_, false) && source.patterns != options_.patterns) {
      source.patterns = options_.patterns;
      source.since = epoch_nanos();
      source.is_unsaved = true;
    }
    return std::move(pass.result);
  }
}

FileScanner::Scan::Scan(FileScanner& scanner, SourceFiles& source, const Folders::Watch& watch)
    : scanner_(scanner),
      options_(scanner.options_),
      positions_(scanner.positions_),
      source_(source),
      is_first_(scanner.is_first_),
      earlier_(source.patterns),
      unwatched_since_(std::min(source.scanned, time_) - kRotationTime.count()),
      folders_(watch, result.troubles),
      finder_(
          folders_, [this](std::string path) { add_unmatched(std::move(path)); },
          [this](const std::string& glob_path) { return scanner_.follows(glob_path); }) {}

bool FileScanner::Scan::run(bool may_repeat) {
  list_files();
  std::vector<TrackedFile*> missing_files;
  for (TrackedFile* file : files_) {
    if (!locate(*file)) missing_files.push_back(file);
  }
  if (options_.rotates) {
    search_folders(missing_files);
    std::erase_if(missing_files, [&](TrackedFile* file) { return locate(*file); });
  }
  search(missing_files);
  // The listing may be from before the rotation. To admit the new file now would put it ahead of the old.
  const auto has_just_gone = [&](const TrackedFile* file) { return file->missing_since >= time_; };
  if (may_repeat && std::any_of(missing_files.begin(), missing_files.end(), has_just_gone)) return false;

  for (TrackedFile* file : missing_files) {
    if (file->missing_since != 0) look_after_missing(*file);
  }
  admit_all();
  for (TrackedFile* file : recovered_) file->has_vanished = false;
  if (!has_left_rotation_ && !is_racing_) source_.scanned = time_;
  link();
  hold_if_rotating();
  result.needs_rescan = result.needs_rescan || is_racing_;
  for (TrackedFile* file : files_) {
    if (file->generation == 0 && file->first_seen != 0 && !result.needs_rescan) file->is_order_unsure = false;
  }
  scanner_.copies_ = std::move(copies_);
  return true;
}

void FileScanner::Scan::list_files() {
  matched_ =
      scanner_.glob_.expand(folders_, result.troubles, std::bind_front(&RotationFinder::add_leaf, &finder_));
  if (options_.accepts)
    std::erase_if(matched_, [&](const FoundFile& file) { return !options_.accepts(file.glob_path); });
  by_inode_.reserve(matched_.size());
  for (FoundFile& found : matched_) {
    // A file that several paths reach is read once, under the first.
    found.is_claimed = find(found.stat) != nullptr;
    if (!found.is_claimed) by_inode_.emplace(found.stat.inode, &found);
  }

  if (is_first_) {
    const auto is_wanted = [&](const TrackedFile& file) {
      const FoundFile* found = find(file.stat);
      return scanner_.follows(file.glob_path) || (found != nullptr && found->path == file.path);
    };
    // Another topology's source may only not have started yet, so it is asked about new paths alone.
    positions_.inherit(source_, [&](const SourceFiles& owner, const TrackedFile& file) {
      return is_wanted(file) && (owner.topology == source_.topology || is_new_path(file.glob_path));
    });
    for (const auto& file : source_.files) {
      file->run.is_inactive = !is_wanted(*file);
      if (!file->run.is_inactive) continue;
      file->handle.reset();
      if (!file_exists(file->path)) source_.forget(*file);
    }
  }
  for (const auto& file : source_.files) {
    last_generation_ = std::max(last_generation_, file->generation);
    if (!file->run.is_inactive && !file->is_forgotten) files_.push_back(file.get());
  }

  if (!options_.rotates) return;
  for (const FoundFile& found : matched_) finder_.add_file(found.path, found.path);
  for (const TrackedFile* file : files_) finder_.add_file(file->live_path, file->rotated_path());
  for (FoundFile& declared : scanner_.rotated_glob_.expand(folders_, result.troubles))
    finder_.add_declared(std::move(declared.path));
  finder_.list_beside();
}

// Looks further afield for files that are not where they were, and around those that were just replaced.
void FileScanner::Scan::search_folders(const std::vector<TrackedFile*>& missing_files) {
  std::set<std::string> beside;
  std::set<std::string, std::less<>> roots;
  const auto add_root = [&](std::string_view path) {
    if (!roots.contains(folder_of(path))) roots.emplace(folder_of(path));
  };
  std::unordered_set<uint64_t> inodes;
  for (const TrackedFile* missing : missing_files) {
    if (!is_newly_missing(*missing) && !missing->is_reachable()) continue;
    beside.emplace(folder_of(missing->live_path));
    beside.emplace(folder_of(missing->path));
    if (!is_newly_missing(*missing)) continue;
    inodes.insert(missing->stat.inode);
    add_root(missing->live_path);
  }
  for (const TrackedFile* file : files_) {
    const int64_t began = file->first_seen != 0 ? file->first_seen : file->stat.modified;
    if (file->generation == 0 && began >= unwatched_since_) add_root(file->live_path);
  }
  for (const FoundFile& found : matched_) {
    if (!found.is_claimed) add_root(found.path);
  }
  if (is_first_) {
    for (std::string& leaf : finder_.leaves()) roots.insert(std::move(leaf));
  }
  for (const std::string& folder : beside) finder_.list_all(folder);
  for (const std::string& root : roots) finder_.list_below(root, inodes);
}

FoundFile* FileScanner::Scan::add_unmatched(std::string path) {
  std::optional<FileStat> stat;
  try {
    stat = stat_file(path);
  } catch (const Error&) {
    return nullptr;  // the topology did not ask for it
  }
  if (!stat) return nullptr;
  if (FoundFile* known = find(*stat)) return known;
  const auto [added, is_new] = neighbours_.emplace(path, FoundFile{"", path, *stat});
  if (is_new) by_inode_.emplace(stat->inode, &added->second);
  is_racing_ = is_racing_ || !is_new;
  return &added->second;
}

FoundFile* FileScanner::Scan::find(const FileStat& stat) {
  const auto [first, last] = by_inode_.equal_range(stat.inode);
  const auto entry =
      std::find_if(first, last, [&](const auto& one) { return one.second->stat.is_same_inode(stat); });
  return entry == last ? nullptr : entry->second;
}

std::shared_ptr<OpenFile> FileScanner::Scan::open(const FoundFile& found, bool is_wanted) {
  try {
    std::shared_ptr<OpenFile> handle = positions_.open(found.path, options_.text_unit);
    if (handle->stat().is_same_inode(found.stat)) return handle;
  } catch (const Error& error) {
    if (error.code() != ENOENT) {
      if (is_wanted) result.troubles[found.glob_path.empty() ? found.path : found.glob_path] = error.what();
      return nullptr;
    }
  }
  is_racing_ = true;
  return nullptr;
}

void FileScanner::Scan::link() {
  std::unordered_map<std::string_view, std::vector<TrackedFile*>> families;
  for (TrackedFile* file : files_) {
    file->run.older = file->run.younger = nullptr;
    file->run.is_held = false;
    if (file->generation != 0 && !file->is_forgotten && file->skip == Skip::kNone)
      families[file->glob_path].push_back(file);
  }
  if (families.empty()) return;
  for (auto& [glob_path, generations] : families)
    std::ranges::sort(generations, {}, &TrackedFile::generation);
  for (TrackedFile* file : files_) {
    const auto generations =
        file->generation == 0 && !file->is_forgotten ? families.find(file->glob_path) : families.end();
    if (generations != families.end()) generations->second.push_back(file);
  }
  for (const auto& [glob_path, generations] : families) {
    for (size_t i = 1; i < generations.size(); ++i) {
      generations[i]->run.older = generations[i - 1];
      generations[i - 1]->run.younger = generations[i];
    }
  }
}

// A listing that was taken in the middle of a rotation may lack a generation. The files that are found stay
// open, but those not yet begun wait for a calmer look, so that lines keep their order.
void FileScanner::Scan::hold_if_rotating() {
  constexpr int kMaxHolds = 20;
  std::vector<TrackedFile*> waiting;
  std::set<std::string> folders;
  for (TrackedFile* file : files_) {
    const bool has_rotations = file->run.older != nullptr || file->run.younger != nullptr;
    if (!has_rotations || file->read_offset() > 0 || !file->is_reachable()) continue;
    waiting.push_back(file);
    folders.insert(parent_folder(file->live_path));
    if (file->run.older != nullptr) folders.insert(parent_folder(file->run.older->rotated_path()));
  }
  const bool is_shaken = std::any_of(folders.begin(), folders.end(),
                                     [&](const std::string& folder) { return folders_.has_changed(folder); });
  scanner_.holds_ =
      !waiting.empty() && (is_shaken || is_racing_ || awaits_rotation_) ? scanner_.holds_ + 1 : 0;
  if (scanner_.holds_ == 0 || scanner_.holds_ > kMaxHolds || options_.is_once) return;
  for (TrackedFile* file : waiting) file->run.is_held = true;
  result.needs_rescan = true;
}

}  // namespace rollway::sources::files
