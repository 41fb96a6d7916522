#include <algorithm>

#include "node/sources/files/scanning/scan.h"
#include "shared/log/log.h"

namespace rollway::sources::files {
namespace {

using Likeness = Fingerprint::Likeness;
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
bool is_written_again(const TrackedFile& missing, const FoundFile& found, uint64_t length) {
  const FileStat& was = missing.stamp;
  const FileStat& is = found.stamp;
  if (found.path == missing.home && missing.path == missing.home && missing.fate != Fate::kUnknown)
    return missing.fate == Fate::kRemoved;
  // Tools that copy a file can keep its time.
  if (is.modified == was.modified || is.modified < is.created) return false;
  const bool has_same_number = is.inode == was.inode;
  // Only the number of its device has changed.
  if (has_same_number && (is.created == was.created || was.created == 0) && is.device != was.device)
    return false;
  if (is.created > missing.missing_since || length == missing.length) return true;
  return is.is_as_written && (has_same_number || missing.print.head.size < Fingerprint::kSpanSize);
}

}  // namespace

bool FileScanner::Scan::locate(TrackedFile& file) {
  file.run.successor.clear();
  FoundFile* sighting = find(file.stamp);
  if (sighting == nullptr && coverage_.rotates) {
    const auto moved = file.content && !file.reads_copy ? file.content->current_path() : std::nullopt;
    sighting = add_sighting(moved.value_or(file.path));
  }
  const bool was_missing = file.missing_since != 0;
  bool is_there = sighting != nullptr && !sighting->is_claimed && sighting->stamp.is_same_inode(file.stamp);
  // A truncated file stays missing, whatever its inode comes to hold.
  const bool is_open = file.content && !file.reads_copy;
  if (is_there && was_missing && !is_open &&
      (sighting->stamp != file.stamp ? file.copy || sighting->path == file.path
                                     : file.fate == Fate::kRemoved && sighting->path == file.home)) {
    return false;
  }
  if (is_there && sighting->stamp != file.stamp) {
    if (!is_open) file.keep(open(*sighting, !sighting->label.empty()));
    try {
      // One that cannot be opened just now keeps its place, since each read checks it again.
      // An empty file has no content to vouch for it, and its inode may have gone to another's archive.
      const bool is_reused = file.content && !is_open && file.print.head.size == 0 &&
                             file.path != sighting->path && file.content->is_compressed();
      is_there = !is_reused && (!file.content || file.refresh());
    } catch (const Error& error) {
      result.troubles[file.label] = error.what();
    }
    if (!is_there || (!is_open && !positions_.may_keep_open(file))) file.content.reset();
  }
  if (is_there) {
    place(file, *sighting);
  } else if (!was_missing) {
    file.mark_missing();
  }
  return is_there;
}

void FileScanner::Scan::place(TrackedFile& file, FoundFile& sighting) {
  const bool is_live = !sighting.label.empty() && (sighting.label == file.label || !coverage_.rotates ||
                                                   !is_named_after(sighting.path, file.home));
  // It was passed over as a rotation, and now the topology asks for it by name.
  if (file.skip == Skip::kOldRotation &&
      (is_live || (!sighting.label.empty() && is_new_path(sighting.label)))) {
    file.missing_since = 0;
    return trail_.forget(file);
  }
  sighting.is_claimed = true;
  const bool has_moved = file.path != sighting.path || file.missing_since != 0;
  if (is_live && (file.label != sighting.label || has_moved || file.generation != 0)) {
    file.label = sighting.label;
    file.home = sighting.path;
    file.generation = 0;
    file.is_unsaved = true;
  }
  if (!is_live) retire(file);
  if (has_moved) {
    file.path = sighting.path;
    file.missing_since = 0;
    file.is_unsaved = true;
    positions_.deleted_files().drop_copy(file);
    if (file.has_vanished) recovered_.push_back(&file);
    if (!is_live) look_beside(file);
  }
  file.may_have_grown = false;
  file.is_at_rest = Nanos(time_ - file.stamp.modified) > 2s;
  if (is_live) file.fate = Fate::kUnknown;
  file.run.shown = is_live ? "" : sighting.label;
  if (sighting.label.empty() && file.skip == Skip::kNone) folders_.watch(parent_folder(file.path), true);
}

// Where one generation has gone, others may have gone too, under names that only it explains.
void FileScanner::Scan::look_beside(const TrackedFile& rotated) {
  const std::string& path = rotated.rotated_path();
  if (!coverage_.rotates ||
      (folder_of(path) == folder_of(rotated.home) && is_named_after(path, rotated.home)))
    return;
  finder_.add_file(rotated.home, path);
  finder_.list_all(parent_folder(path));
}

void FileScanner::Scan::retire(TrackedFile& file) {
  if (file.generation != 0) return;
  file.generation = ++last_generation_;
  file.is_unsaved = true;
}

bool FileScanner::Scan::is_newly_missing(const TrackedFile& orphan) const {
  return is_first_ || Nanos(time_ - orphan.missing_since) < kMoveWindow;
}

void FileScanner::Scan::search(const std::vector<TrackedFile*>& orphans) {
  if (orphans.empty()) return;
  std::vector<FoundFile*> unknown;
  for (const auto& [inode, sighting] : by_inode_) {
    if (!sighting->is_claimed && sighting->stamp.size > 0) unknown.push_back(sighting);
  }
  // The oldest first, and a plain file before the archive that is being made of it.
  std::sort(unknown.begin(), unknown.end(), [](const FoundFile* a, const FoundFile* b) {
    return std::tie(a->stamp.modified, a->path) < std::tie(b->stamp.modified, b->path);
  });
  std::multimap<std::string, FoundFile*> by_origin;
  for (FoundFile* sighting : unknown) {
    by_origin.emplace(sighting->path, sighting);
    if (!coverage_.rotates) continue;
    for (RotationFinder::Origin& origin : finder_.origins_of(sighting->path))
      by_origin.emplace(std::move(origin.home), sighting);
  }
  // Where generations say the same, the oldest file goes to the oldest of them.
  std::vector<TrackedFile*> oldest_first = orphans;
  std::ranges::stable_sort(oldest_first, {}, [](const TrackedFile* file) { return file->generation - 1; });

  size_t blind_comparisons = 0;
  for (const Likeness least : {Likeness::kSame, Likeness::kShorter}) {
    for (TrackedFile* orphan : oldest_first) {
      if (orphan->missing_since == 0 || orphan->print.head.size == 0) continue;
      std::vector<FoundFile*> candidates;
      for (const std::string* name : {&orphan->home, &orphan->path}) {
        if (name == &orphan->path && orphan->path == orphan->home) break;
        const auto [first, last] = by_origin.equal_range(*name);
        for (auto one = first; one != last; ++one) candidates.push_back(one->second);
      }
      // What is in its old place comes last, for after a truncation that may only begin alike.
      std::stable_partition(candidates.begin(), candidates.end(),
                            [&](const FoundFile* one) { return one->path != orphan->home; });
      if (coverage_.rotates && (is_newly_missing(*orphan) || orphan->is_reachable())) {
        // Under another name, only a file that is as new as the missing one can hold all of it.
        const int64_t earliest = orphan->stamp.modified - Nanos(2s).count();
        auto one = std::ranges::lower_bound(unknown, earliest, {},
                                            [](const FoundFile* s) { return s->stamp.modified; });
        for (; one != unknown.end() && blind_comparisons < kMaxBlindComparisons; ++one, ++blind_comparisons) {
          const std::string& path = (*one)->path;
          const bool is_named_beside =
              folder_of(path) == folder_of(orphan->home) && is_named_after(path, orphan->home);
          if (!(*one)->label.empty() || is_named_beside || could_be_any_rotation(name_in(path)) ||
              finder_.is_declared(path))
            candidates.push_back(*one);
        }
      }
      for (FoundFile* candidate : candidates) {
        if (!candidate->is_claimed && may_be_copy(*orphan, *candidate, least) &&
            adopt(*orphan, *candidate, least))
          break;
      }
    }
  }
}

// What can be told without opening the file.
bool FileScanner::Scan::may_be_copy(const TrackedFile& orphan, const FoundFile& sighting, Likeness least) {
  const FileStat& stamp = sighting.stamp;
  // In a spool folder, a name that is used again is a new file even if it says the same.
  if (!coverage_.rotates) return least == Likeness::kSame && stamp.modified == orphan.stamp.modified;
  const bool is_rotation = is_named_after(sighting.path, orphan.home) ||
                           is_named_after(sighting.path, orphan.path) ||
                           (sighting.label.empty() && name_in(sighting.path) == name_in(orphan.home));
  // A copy can lack the file's end only if it was made before that was written.
  if (least == Likeness::kShorter && (!is_rotation || stamp.modified > orphan.stamp.modified)) return false;
  // A rotation from before the file's time merely begins alike. So does one that was there before the file.
  const bool is_old = stamp.modified < std::min(orphan.followed_since, orphan.stamp.modified) &&
                      stamp.created < std::max(orphan.followed_since, orphan.stamp.created);
  if (is_rotation && is_old && Nanos(orphan.stamp.modified - stamp.modified) > 2s) return false;
  // A file of the same name in another folder is often another program's, and a few lines prove little.
  const bool is_namesake = sighting.label.empty() && name_in(sighting.path) == name_in(orphan.home);
  return !is_namesake || orphan.print.head.size == Fingerprint::kSpanSize ||
         stamp.modified == orphan.stamp.modified || finder_.is_declared(sighting.path);
}

bool FileScanner::Scan::adopt(TrackedFile& orphan, FoundFile& sighting, Likeness least) {
  const std::shared_ptr<OpenFile> content = open(sighting, !sighting.label.empty());
  if (!content) return false;
  try {
    Likeness likeness = orphan.print.compare(*content);
    if (likeness == Likeness::kSame && !content->is_compressed() && content->length() < orphan.length) {
      likeness = Likeness::kShorter;
    }
    if (likeness > least) return false;
    const bool may_be_new = coverage_.rotates && !sighting.label.empty() && !content->is_compressed() &&
                            !is_named_after(sighting.path, orphan.home);
    if (may_be_new && is_written_again(orphan, sighting, content->length())) return false;
    if (orphan.is_reachable() && (content->is_compressed() || likeness == Likeness::kShorter)) {
      // The deleted original may still be written to. The copy takes its place once that is closed.
      sighting.is_claimed = true;
      orphan.run.successor = sighting.path;
      look_beside(orphan);
      return true;
    }
    if (likeness == Likeness::kShorter) {
      orphan.print.last = {};
      const uint64_t kept = std::max(content->length(), orphan.read_offset());
      if (orphan.length > kept && orphan.skip == Skip::kNone)
        trail_.record_loss(orphan.label, orphan.length - kept);
    }
    orphan.absorb(*content, orphan.print.extended(*content));
  } catch (const Error& error) {
    if (!sighting.label.empty()) result.troubles[sighting.path] = error.what();
    return false;
  }
  log::debug("{} goes on in {}", orphan.label, sighting.path);
  orphan.keep(positions_.may_keep_open(orphan) ? content : nullptr);
  place(orphan, sighting);
  return true;
}

void FileScanner::Scan::look_after_missing(TrackedFile& file) {
  if (coverage_.rotates) retire(file);
  file.settle();
  if (file.is_reachable() || file.run.reader || file.run.is_donor || file.lag() > 0 || file.may_have_grown)
    return;
  const Nanos absence(time_ - file.missing_since);
  if (absence < kMemory || is_first_) return;
  const bool has_folder = !folders_.list(parent_folder(file.home), true).empty();
  if ((has_folder && !file.has_vanished) || absence > kLongMemory) trail_.forget(file);
}

}  // namespace rollway::sources::files
