#include <algorithm>

#include "node/sources/files/scanning/scan.h"
#include "shared/log/log.h"

namespace rollway::sources::files {
namespace {

using Match = Fingerprint::Match;
using Nanos = std::chrono::nanoseconds;

// How long a missing file is expected under an unrelated name; and how long it is remembered at all, which
// is longer if its folder is gone too, as with a volume that is mounted late, or if lines may be lost with
// it.
constexpr Nanos kMoveWindow = 10s;
constexpr Nanos kMemory = 1min;
constexpr Nanos kLongMemory = 24h;
constexpr size_t kMaxBlindComparisons = 10'000;

// For a plain file that begins with all the text of a missing one, and is not named as its rotation: whether
// a program wrote that text again, as a job does that says the same on each run. Otherwise it is the same
// log, moved, or replaced by a longer copy as rsync does. In doubt it is new, since that only repeats lines.
bool is_written_again(const TrackedFile& file, const FoundFile& found, uint64_t length) {
  const FileStat& was = file.stat;
  const FileStat& is = found.stat;
  if (found.path == file.live_path && file.path == file.live_path && file.path_change != PathChange::kUnknown)
    return file.path_change == PathChange::kRemoved;
  // Tools that copy a file can keep its time.
  if (is.modified == was.modified || is.modified < is.created) return false;
  const bool has_same_number = is.inode == was.inode;
  // Only the number of its device has changed.
  if (has_same_number && (is.created == was.created || was.created == 0) && is.device != was.device)
    return false;
  if (is.created > file.missing_since || length == file.length) return true;
  return is.is_as_written && (has_same_number || file.fingerprint.head.size < Fingerprint::kSpanSize);
}

}  // namespace

bool FileScanner::Scan::locate(TrackedFile& file) {
  file.run.continues_in.clear();
  FoundFile* found = find(file.stat);
  if (found == nullptr && options_.rotates) {
    const auto moved = file.handle && !file.reads_copy ? file.handle->current_path() : std::nullopt;
    found = add_unmatched(moved.value_or(file.path));
  }
  const bool was_missing = file.missing_since != 0;
  bool is_there = found != nullptr && !found->is_claimed && found->stat.is_same_inode(file.stat);
  // A truncated file stays missing, whatever its inode comes to hold.
  const bool is_open = file.handle && !file.reads_copy;
  if (is_there && was_missing && !is_open &&
      (found->stat != file.stat
           ? file.copy || found->path == file.path
           : file.path_change == PathChange::kRemoved && found->path == file.live_path)) {
    return false;
  }
  if (is_there && found->stat != file.stat) {
    if (!is_open) file.set_handle(open(*found, !found->glob_path.empty()));
    try {
      // One that cannot be opened just now keeps its place, since each read checks it again.
      // An empty file has no content to vouch for it, and its inode may have gone to another's archive.
      const bool is_reused = file.handle && !is_open && file.fingerprint.head.size == 0 &&
                             file.path != found->path && file.handle->is_compressed();
      is_there = !is_reused && (!file.handle || file.refresh());
    } catch (const Error& error) {
      result.troubles[file.glob_path] = error.what();
    }
    if (!is_there || (!is_open && !positions_.may_keep_open(file))) file.handle.reset();
  }
  if (is_there) {
    place(file, *found);
  } else if (!was_missing) {
    file.mark_missing();
  }
  return is_there;
}

void FileScanner::Scan::place(TrackedFile& file, FoundFile& found) {
  const bool is_live = !found.glob_path.empty() && (found.glob_path == file.glob_path || !options_.rotates ||
                                                    !is_named_after(found.path, file.live_path));
  // It was passed over as a rotation, and now the topology asks for it by name.
  if (file.skip == Skip::kOldRotation &&
      (is_live || (!found.glob_path.empty() && is_new_path(found.glob_path)))) {
    file.missing_since = 0;
    return source_.forget(file);
  }
  found.is_claimed = true;
  const bool has_moved = file.path != found.path || file.missing_since != 0;
  if (is_live && (file.glob_path != found.glob_path || has_moved || file.generation != 0)) {
    file.glob_path = found.glob_path;
    file.live_path = found.path;
    file.generation = 0;
    file.is_unsaved = true;
  }
  if (!is_live) retire(file);
  if (has_moved) {
    file.path = found.path;
    file.missing_since = 0;
    file.is_unsaved = true;
    positions_.deleted_files().drop_copy(file);
    if (file.has_vanished) recovered_.push_back(&file);
    if (!is_live) look_beside(file);
  }
  file.may_have_grown = false;
  file.is_stable = Nanos(time_ - file.stat.modified) > 2s;
  if (is_live) file.path_change = PathChange::kUnknown;
  file.run.own_glob_path = is_live ? "" : found.glob_path;
  if (found.glob_path.empty() && file.skip == Skip::kNone) folders_.watch(parent_folder(file.path), true);
}

// Where one generation has gone, others may have gone too, under names that only it explains.
void FileScanner::Scan::look_beside(const TrackedFile& rotated) {
  const std::string& path = rotated.rotated_path();
  if (!options_.rotates ||
      (folder_of(path) == folder_of(rotated.live_path) && is_named_after(path, rotated.live_path)))
    return;
  finder_.add_file(rotated.live_path, path);
  finder_.list_all(parent_folder(path));
}

void FileScanner::Scan::retire(TrackedFile& file) {
  if (file.generation != 0) return;
  file.generation = ++last_generation_;
  file.is_unsaved = true;
}

bool FileScanner::Scan::is_newly_missing(const TrackedFile& missing) const {
  return is_first_ || Nanos(time_ - missing.missing_since) < kMoveWindow;
}

void FileScanner::Scan::search(const std::vector<TrackedFile*>& missing_files) {
  if (missing_files.empty()) return;
  std::vector<FoundFile*> unknown;
  for (const auto& [inode, found] : by_inode_) {
    if (!found->is_claimed && found->stat.size > 0) unknown.push_back(found);
  }
  // The oldest first, and a plain file before the archive that is being made of it.
  std::sort(unknown.begin(), unknown.end(), [](const FoundFile* a, const FoundFile* b) {
    return std::tie(a->stat.modified, a->path) < std::tie(b->stat.modified, b->path);
  });
  std::multimap<std::string, FoundFile*> by_origin;
  for (FoundFile* found : unknown) {
    by_origin.emplace(found->path, found);
    if (!options_.rotates) continue;
    for (RotationFinder::Origin& origin : finder_.origins_of(found->path))
      by_origin.emplace(std::move(origin.live_path), found);
  }
  // Where generations say the same, the oldest file goes to the oldest of them.
  std::vector<TrackedFile*> oldest_first = missing_files;
  std::ranges::stable_sort(oldest_first, {}, [](const TrackedFile* file) { return file->generation - 1; });

  size_t blind_comparisons = 0;
  for (const Match least : {Match::kSame, Match::kShorter}) {
    for (TrackedFile* missing : oldest_first) {
      if (missing->missing_since == 0 || missing->fingerprint.head.size == 0) continue;
      std::vector<FoundFile*> candidates;
      for (const std::string* name : {&missing->live_path, &missing->path}) {
        if (name == &missing->path && missing->path == missing->live_path) break;
        const auto [first, last] = by_origin.equal_range(*name);
        for (auto one = first; one != last; ++one) candidates.push_back(one->second);
      }
      // What is in its old place comes last, for after a truncation that may only begin alike.
      std::stable_partition(candidates.begin(), candidates.end(),
                            [&](const FoundFile* one) { return one->path != missing->live_path; });
      if (options_.rotates && (is_newly_missing(*missing) || missing->is_reachable())) {
        // Under another name, only a file that is as new as the missing one can hold all of it.
        const int64_t earliest = missing->stat.modified - Nanos(2s).count();
        auto one = std::ranges::lower_bound(unknown, earliest, {},
                                            [](const FoundFile* s) { return s->stat.modified; });
        for (; one != unknown.end() && blind_comparisons < kMaxBlindComparisons; ++one, ++blind_comparisons) {
          const std::string& path = (*one)->path;
          const bool is_named_beside =
              folder_of(path) == folder_of(missing->live_path) && is_named_after(path, missing->live_path);
          if (!(*one)->glob_path.empty() || is_named_beside || could_be_any_rotation(name_in(path)) ||
              finder_.is_declared(path))
            candidates.push_back(*one);
        }
      }
      for (FoundFile* candidate : candidates) {
        if (!candidate->is_claimed && may_be_copy(*missing, *candidate, least) &&
            adopt(*missing, *candidate, least))
          break;
      }
    }
  }
}

// What can be told without opening the file.
bool FileScanner::Scan::may_be_copy(const TrackedFile& missing, const FoundFile& found, Match least) {
  const FileStat& stat = found.stat;
  // In a spool folder, a name that is used again is a new file even if it says the same.
  if (!options_.rotates) return least == Match::kSame && stat.modified == missing.stat.modified;
  const bool is_rotation = is_named_after(found.path, missing.live_path) ||
                           is_named_after(found.path, missing.path) ||
                           (found.glob_path.empty() && name_in(found.path) == name_in(missing.live_path));
  // A copy can lack the file's end only if it was made before that was written.
  if (least == Match::kShorter && (!is_rotation || stat.modified > missing.stat.modified)) return false;
  // A rotation from before the file's time merely begins alike. So does one that was there before the file.
  const bool is_old = stat.modified < std::min(missing.followed_since, missing.stat.modified) &&
                      stat.created < std::max(missing.followed_since, missing.stat.created);
  if (is_rotation && is_old && Nanos(missing.stat.modified - stat.modified) > 2s) return false;
  // A file of the same name in another folder is often another program's, and a few lines prove little.
  const bool is_namesake = found.glob_path.empty() && name_in(found.path) == name_in(missing.live_path);
  return !is_namesake || missing.fingerprint.head.size == Fingerprint::kSpanSize ||
         stat.modified == missing.stat.modified || finder_.is_declared(found.path);
}

bool FileScanner::Scan::adopt(TrackedFile& missing, FoundFile& found, Match least) {
  const std::shared_ptr<OpenFile> handle = open(found, !found.glob_path.empty());
  if (!handle) return false;
  try {
    Match match = missing.fingerprint.compare(*handle);
    if (match == Match::kSame && !handle->is_compressed() && handle->length() < missing.length) {
      match = Match::kShorter;
    }
    if (match > least) return false;
    const bool may_be_new = options_.rotates && !found.glob_path.empty() && !handle->is_compressed() &&
                            !is_named_after(found.path, missing.live_path);
    if (may_be_new && is_written_again(missing, found, handle->length())) return false;
    if (missing.is_reachable() && (handle->is_compressed() || match == Match::kShorter)) {
      // The deleted original may still be written to. The copy takes its place once that is closed.
      found.is_claimed = true;
      missing.run.continues_in = found.path;
      look_beside(missing);
      return true;
    }
    if (match == Match::kShorter) {
      missing.fingerprint.last = {};
      const uint64_t kept = std::max(handle->length(), missing.read_offset());
      if (missing.length > kept && missing.skip == Skip::kNone)
        source_.record_loss(missing.glob_path, missing.length - kept);
    }
    missing.update_from(*handle, missing.fingerprint.extended(*handle));
  } catch (const Error& error) {
    if (!found.glob_path.empty()) result.troubles[found.path] = error.what();
    return false;
  }
  log::debug("{} goes on in {}", missing.glob_path, found.path);
  missing.set_handle(positions_.may_keep_open(missing) ? handle : nullptr);
  place(missing, found);
  return true;
}

void FileScanner::Scan::look_after_missing(TrackedFile& file) {
  if (options_.rotates) retire(file);
  file.commit_acknowledged();
  if (file.is_reachable() || file.run.reader || file.run.is_carried_over || file.lag() > 0 ||
      file.may_have_grown)
    return;
  const Nanos absence(time_ - file.missing_since);
  if (absence < kMemory || is_first_) return;
  const bool has_folder = !folders_.list(parent_folder(file.live_path), true).empty();
  if ((has_folder && !file.has_vanished) || absence > kLongMemory) source_.forget(file);
}

}  // namespace rollway::sources::files
