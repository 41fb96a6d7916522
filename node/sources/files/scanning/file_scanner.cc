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

FileScanner::FileScanner(Positions& positions, ScanOptions coverage)
    : positions_(positions),
      coverage_(std::move(coverage)),
      glob_(coverage_.patterns, coverage_.excludes),
      rotated_glob_(coverage_.rotated_patterns) {}

bool FileScanner::follows(const std::string& label) const {
  return glob_.matches(label) && (!coverage_.accepts || coverage_.accepts(label));
}

std::optional<status::FileExplanation> FileScanner::explain(const std::string& label) const {
  const auto pattern = std::find_if(coverage_.patterns.begin(), coverage_.patterns.end(),
                                    [&](const std::string& one) { return Glob({one}).matches(label); });
  if (pattern == coverage_.patterns.end()) return {};
  status::FileExplanation answer{*pattern};
  if (coverage_.accepts && !coverage_.accepts(label)) answer.excluded_by = "the source's regexes";
  for (const std::string& exclude : coverage_.excludes) {
    if (Glob({}, {exclude}).excludes(label)) answer.excluded_by = exclude;
  }
  return answer;
}

FileScanner::Result FileScanner::run(SourceFiles& trail, const Folders::Watch& watch) {
  for (bool may_repeat = true;; may_repeat = false) {
    Scan pass(*this, trail, watch);
    if (!pass.run(may_repeat)) continue;
    if (std::exchange(is_first_, false) && trail.patterns != coverage_.patterns) {
      trail.patterns = coverage_.patterns;
      trail.since = epoch_nanos();
      trail.is_unsaved = true;
    }
    return std::move(pass.result);
  }
}

FileScanner::Scan::Scan(FileScanner& survey, SourceFiles& trail, const Folders::Watch& watch)
    : survey_(survey),
      coverage_(survey.coverage_),
      positions_(survey.positions_),
      trail_(trail),
      is_first_(survey.is_first_),
      earlier_(trail.patterns),
      unwatched_since_(std::min(trail.scanned, time_) - kRotationTime.count()),
      folders_(watch, result.troubles),
      finder_(
          folders_, [this](std::string path) { add_sighting(std::move(path)); },
          [this](const std::string& label) { return survey_.follows(label); }) {}

bool FileScanner::Scan::run(bool may_repeat) {
  take_stock();
  std::vector<TrackedFile*> orphans;
  for (TrackedFile* file : files_) {
    if (!locate(*file)) orphans.push_back(file);
  }
  if (coverage_.rotates) {
    search_folders(orphans);
    std::erase_if(orphans, [&](TrackedFile* file) { return locate(*file); });
  }
  search(orphans);
  // The listing may be from before the rotation. To admit the new file now would put it ahead of the old.
  const auto has_just_gone = [&](const TrackedFile* file) { return file->missing_since >= time_; };
  if (may_repeat && std::any_of(orphans.begin(), orphans.end(), has_just_gone)) return false;

  for (TrackedFile* file : orphans) {
    if (file->missing_since != 0) look_after_missing(*file);
  }
  admit_all();
  for (TrackedFile* file : recovered_) file->has_vanished = false;
  if (!has_left_rotation_ && !is_racing_) trail_.scanned = time_;
  link();
  hold_if_shaken();
  result.is_unsettled = result.is_unsettled || is_racing_;
  for (TrackedFile* file : files_) {
    if (file->generation == 0 && file->born != 0 && !result.is_unsettled) file->is_order_unsure = false;
  }
  survey_.copies_ = std::move(copies_);
  return true;
}

void FileScanner::Scan::take_stock() {
  matched_ =
      survey_.glob_.expand(folders_, result.troubles, std::bind_front(&RotationFinder::add_leaf, &finder_));
  if (coverage_.accepts)
    std::erase_if(matched_, [&](const FoundFile& file) { return !coverage_.accepts(file.label); });
  by_inode_.reserve(matched_.size());
  for (FoundFile& sighting : matched_) {
    // A file that several paths reach is read once, under the first.
    sighting.is_claimed = find(sighting.stamp) != nullptr;
    if (!sighting.is_claimed) by_inode_.emplace(sighting.stamp.inode, &sighting);
  }

  if (is_first_) {
    const auto is_wanted = [&](const TrackedFile& file) {
      const FoundFile* sighting = find(file.stamp);
      return survey_.follows(file.label) || (sighting != nullptr && sighting->path == file.path);
    };
    // Another topology's source may only not have started yet, so it is asked about new paths alone.
    positions_.inherit(trail_, [&](const SourceFiles& owner, const TrackedFile& file) {
      return is_wanted(file) && (owner.topology == trail_.topology || is_new_path(file.label));
    });
    for (const auto& file : trail_.files) {
      file->run.is_dormant = !is_wanted(*file);
      if (!file->run.is_dormant) continue;
      file->content.reset();
      if (!file_exists(file->path)) trail_.forget(*file);
    }
  }
  for (const auto& file : trail_.files) {
    last_generation_ = std::max(last_generation_, file->generation);
    if (!file->run.is_dormant && !file->is_forgotten) files_.push_back(file.get());
  }

  if (!coverage_.rotates) return;
  for (const FoundFile& sighting : matched_) finder_.add_file(sighting.path, sighting.path);
  for (const TrackedFile* file : files_) finder_.add_file(file->home, file->rotated_path());
  for (FoundFile& declared : survey_.rotated_glob_.expand(folders_, result.troubles))
    finder_.add_declared(std::move(declared.path));
  finder_.list_beside();
}

// Looks further afield for files that are not where they were, and around those that were just replaced.
void FileScanner::Scan::search_folders(const std::vector<TrackedFile*>& orphans) {
  std::set<std::string> beside;
  std::set<std::string, std::less<>> roots;
  const auto add_root = [&](std::string_view path) {
    if (!roots.contains(folder_of(path))) roots.emplace(folder_of(path));
  };
  std::unordered_set<uint64_t> inodes;
  for (const TrackedFile* orphan : orphans) {
    if (!is_newly_missing(*orphan) && !orphan->is_reachable()) continue;
    beside.emplace(folder_of(orphan->home));
    beside.emplace(folder_of(orphan->path));
    if (!is_newly_missing(*orphan)) continue;
    inodes.insert(orphan->stamp.inode);
    add_root(orphan->home);
  }
  for (const TrackedFile* file : files_) {
    const int64_t began = file->born != 0 ? file->born : file->stamp.modified;
    if (file->generation == 0 && began >= unwatched_since_) add_root(file->home);
  }
  for (const FoundFile& sighting : matched_) {
    if (!sighting.is_claimed) add_root(sighting.path);
  }
  if (is_first_) {
    for (std::string& leaf : finder_.leaves()) roots.insert(std::move(leaf));
  }
  for (const std::string& folder : beside) finder_.list_all(folder);
  for (const std::string& root : roots) finder_.list_below(root, inodes);
}

FoundFile* FileScanner::Scan::add_sighting(std::string path) {
  std::optional<FileStat> stamp;
  try {
    stamp = stat_file(path);
  } catch (const Error&) {
    return nullptr;  // the topology did not ask for it
  }
  if (!stamp) return nullptr;
  if (FoundFile* known = find(*stamp)) return known;
  const auto [added, is_new] = neighbours_.emplace(path, FoundFile{"", path, *stamp});
  if (is_new) by_inode_.emplace(stamp->inode, &added->second);
  is_racing_ = is_racing_ || !is_new;
  return &added->second;
}

FoundFile* FileScanner::Scan::find(const FileStat& stamp) {
  const auto [first, last] = by_inode_.equal_range(stamp.inode);
  const auto found =
      std::find_if(first, last, [&](const auto& one) { return one.second->stamp.is_same_inode(stamp); });
  return found == last ? nullptr : found->second;
}

std::shared_ptr<OpenFile> FileScanner::Scan::open(const FoundFile& sighting, bool is_wanted) {
  try {
    std::shared_ptr<OpenFile> content = positions_.open(sighting.path, coverage_.text_unit);
    if (content->stamp().is_same_inode(sighting.stamp)) return content;
  } catch (const Error& error) {
    if (error.code() != ENOENT) {
      if (is_wanted) result.troubles[sighting.label.empty() ? sighting.path : sighting.label] = error.what();
      return nullptr;
    }
  }
  is_racing_ = true;
  return nullptr;
}

void FileScanner::Scan::link() {
  std::unordered_map<std::string_view, std::vector<TrackedFile*>> families;
  for (TrackedFile* file : files_) {
    file->run.elder = file->run.younger = nullptr;
    file->run.is_held = false;
    if (file->generation != 0 && !file->is_forgotten && file->skip == Skip::kNone)
      families[file->label].push_back(file);
  }
  if (families.empty()) return;
  for (auto& [label, family] : families) std::ranges::sort(family, {}, &TrackedFile::generation);
  for (TrackedFile* file : files_) {
    const auto family =
        file->generation == 0 && !file->is_forgotten ? families.find(file->label) : families.end();
    if (family != families.end()) family->second.push_back(file);
  }
  for (const auto& [label, family] : families) {
    for (size_t i = 1; i < family.size(); ++i) {
      family[i]->run.elder = family[i - 1];
      family[i - 1]->run.younger = family[i];
    }
  }
}

// A listing that was taken in the middle of a rotation may lack a generation. The files that are found stay
// open, but those not yet begun wait for a calmer look, so that lines keep their order.
void FileScanner::Scan::hold_if_shaken() {
  constexpr int kMaxHolds = 20;
  std::vector<TrackedFile*> waiting;
  std::set<std::string> folders;
  for (TrackedFile* file : files_) {
    const bool has_kin = file->run.elder != nullptr || file->run.younger != nullptr;
    if (!has_kin || file->read_offset() > 0 || !file->is_reachable()) continue;
    waiting.push_back(file);
    folders.insert(parent_folder(file->home));
    if (file->run.elder != nullptr) folders.insert(parent_folder(file->run.elder->rotated_path()));
  }
  const bool is_shaken = std::any_of(folders.begin(), folders.end(),
                                     [&](const std::string& folder) { return folders_.has_changed(folder); });
  survey_.holds_ = !waiting.empty() && (is_shaken || is_racing_ || awaits_rotation_) ? survey_.holds_ + 1 : 0;
  if (survey_.holds_ == 0 || survey_.holds_ > kMaxHolds || coverage_.is_hurried) return;
  for (TrackedFile* file : waiting) file->run.is_held = true;
  result.is_unsettled = true;
}

}  // namespace rollway::sources::files
