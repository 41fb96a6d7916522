#include <algorithm>

#include "node/sources/files/scanning/scan.h"
#include "node/sources/files/scanning/shred.h"
#include "shared/compression/compression.h"

namespace rollway::sources::files {
namespace {

using Nanos = std::chrono::nanoseconds;

// How long app-1.log, if it says the same as app.log, may still turn out to be a copy before a truncation.
constexpr Nanos kCopyWindow = 3s;
// How long shred may take before its random bytes are worth a word in status.
constexpr Nanos kShredTime = 1min;
constexpr Nanos kShredPause = 1s;
// Rotators compress the youngest plain rotation next.
constexpr size_t kMaxRememberedRotations = 3;

// The start of the last line, if that is unfinished, and otherwise the end.
uint64_t last_boundary(OpenFile& handle) {
  const uint64_t length = handle.length();
  const uint64_t from = length - std::min<uint64_t>(length, 64 * kKiB);
  if (length == 0 || handle.read(length - 1, 1) == "\n") return length;
  const size_t newline = handle.read(from, length - from).rfind('\n');
  if (newline != std::string::npos) return from + newline + 1;
  return from == 0 ? 0 : length;
}

std::string exact_scheme(std::string_view path) {
  return scheme_of(folder_of(path), true) + '/' + scheme_of(name_in(path), true);
}

}  // namespace

void FileScanner::Scan::admit_all() {
  std::vector<FoundFile*> unknown;
  for (const auto& [inode, found] : by_inode_) {
    if (!found->is_claimed) unknown.push_back(found);
  }
  if (unknown.empty()) return;
  for (TrackedFile* file : files_) {
    if (file->is_forgotten) continue;
    by_live_path_.emplace(file->live_path, file);
    if (file->missing_since != 0) missing_.emplace(file->stat.inode, file);
    const std::string& path = file->rotated_path();
    if (name_in(path) != name_in(file->live_path) && file->skip == Skip::kNone &&
        !is_named_after(path, file->live_path))
      by_scheme_.emplace(exact_scheme(path), file);
  }

  // Rotations need their file to be known first. It matches a glob, and its path is shorter.
  std::ranges::sort(unknown, {}, [](const FoundFile* one) {
    return std::tuple(one->glob_path.empty(), one->path.size(), std::string_view(one->path));
  });
  std::map<std::string, Rotations> missed;
  std::map<std::string, Rotations> old;
  for (FoundFile* found : unknown) {
    RotationOf rotation_of = find_rotation_of(*found);
    const bool is_matched = !found->glob_path.empty();
    if ((is_matched && rotation_of.is_suffixed()) || is_missed_rotation(*found, rotation_of)) {
      missed[rotation_of.origin.live_path].emplace_back(found, rotation_of);
    } else if (is_matched) {
      admit(*found, rotation_of, false);
    } else if (!rotation_of.glob_path.empty() && is_first_sight(rotation_of) &&
               rotation_of.origin.hint != NameHint::kWeak) {
      old[rotation_of.origin.live_path].emplace_back(found, rotation_of);
    }
  }
  for (const auto& [live_path, rotations] : missed) admit_in_order(rotations);
  for (auto& [live_path, rotations] : old) remember_old(rotations);
}

Generations FileScanner::Scan::generations_of(const std::string& live_path) const {
  Generations generations;
  const auto [first, last] = by_live_path_.equal_range(live_path);
  for (auto one = first; one != last; ++one) generations.push_back(one->second);
  return generations;
}

FileScanner::Scan::RotationOf FileScanner::Scan::find_rotation_of(const FoundFile& found) {
  if (!options_.rotates) return {};
  const std::vector<RotationFinder::Origin> origins = finder_.origins_of(found.path);
  for (const RotationFinder::Origin& origin : origins) {
    if (const auto entry = by_live_path_.find(origin.live_path); entry != by_live_path_.end())
      return {entry->second->glob_path, origin};
    // app-2-20240506.log is a rotation of app-2.log if there is one, and not of app.log.
    const auto is_rotation_too = [](const RotationBase& base) { return base.hint != NameHint::kWeak; };
    const bool has_other_owner =
        found.glob_path.empty() && origin.is_beside && !origin.is_declared &&
        origin.live_path != compression::without_archive_suffix(found.path) &&
        folders_.holds(origin.live_path) &&
        std::ranges::none_of(rotation_bases(name_in(origin.live_path)), is_rotation_too);
    if (has_other_owner) return {};
  }
  if (!found.glob_path.empty()) return {};
  // A rotator may give names that have nothing of the file's own. Then a known generation shows the scheme.
  if (const auto alike = by_scheme_.empty() ? by_scheme_.end() : by_scheme_.find(exact_scheme(found.path));
      alike != by_scheme_.end()) {
    return {alike->second->glob_path, {alike->second->live_path}};
  }
  // A file that would have matched a glob, had it been seen.
  for (const RotationFinder::Origin& origin : origins) {
    if (origin.is_beside && origin.hint != NameHint::kSuffixed) continue;
    if (std::string glob_path = finder_.glob_path_of(origin.live_path); !glob_path.empty())
      return {std::move(glob_path), origin};
  }
  return {};
}

bool FileScanner::Scan::is_first_sight(const RotationOf& rotation_of) const {
  const auto relative = by_live_path_.find(rotation_of.origin.live_path);
  return relative != by_live_path_.end() ? relative->second->followed_since == time_
                                         : is_new_path(rotation_of.glob_path);
}

bool FileScanner::Scan::is_missed_rotation(const FoundFile& found, const RotationOf& rotation_of) const {
  if (rotation_of.glob_path.empty()) return false;
  const Generations generations = generations_of(rotation_of.origin.live_path);
  if (is_taking_over()) return found.glob_path.empty() && !generations.empty();
  if (is_first_sight(rotation_of) || scanner_.glob_.excludes(found.path)) return false;
  if (!generations.empty()) {
    ScanTimes times{unwatched_since_, time_};
    // The path was dropped for a while, or comes from another source. So this one's scans did not cover it.
    if (is_new_path(rotation_of.glob_path)) {
      times.unwatched_since = 0;
      for (const TrackedFile* file : generations) {
        if (file->first_seen < time_)
          times.unwatched_since = std::max(times.unwatched_since, file->first_seen + 1);
      }
    }
    return files::is_missed_rotation(found, rotation_of.origin, generations, times);
  }
  if (!was_written_since(found.stat, std::max(unwatched_since_, source_.since))) return false;
  const auto is_alike = [&](const TrackedFile* file) {
    return file->skip != Skip::kOldRotation && file->rotated_path() != file->live_path &&
           matches_scheme_of(found.path, *file);
  };
  return rotation_of.origin.is_beside || rotation_of.origin.is_declared ||
         std::ranges::any_of(files_, is_alike);
}

// All of one family. Those that an earlier scan found take their places among them, unless they are begun.
void FileScanner::Scan::admit_in_order(const Rotations& rotations) {
  const std::string& live_path = rotations.front().second.origin.live_path;
  Generations waiting = generations_of(live_path);
  const TrackedFile* older = last_seen_rotation(waiting);
  uint64_t last_seen = 0;
  for (const TrackedFile* file : waiting)
    last_seen = std::max(last_seen, file->is_order_unsure ? 0 : file->generation);
  std::erase_if(waiting, [&](const TrackedFile* file) {
    return file->generation <= last_seen || file->read_offset() > 0 || file->missing_since != 0;
  });

  std::vector<RotatedFile> order;
  order.reserve(rotations.size() + waiting.size());
  for (const auto& [found, rotation_of] : rotations)
    order.push_back({found->path, found->stat, order.size()});
  for (const TrackedFile* file : waiting) order.push_back({file->path, file->stat, order.size()});
  sort_rotations(order, live_path, older != nullptr ? std::string_view(older->rotated_path()) : "");
  bool has_admitted = false;
  for (const RotatedFile& next : order) {
    if (next.index < rotations.size()) {
      const auto& [found, rotation_of] = rotations[next.index];
      has_admitted = admit(*found, rotation_of, true) != nullptr || has_admitted;
    } else if (has_admitted) {
      TrackedFile& file = *waiting[next.index - rotations.size()];
      file.generation = ++last_generation_;
      file.is_unsaved = true;
    }
  }
  // A file that was empty when last seen cannot be found by its content, but it is among these.
  for (TrackedFile* file : has_admitted ? generations_of(live_path) : Generations()) {
    if (file->fingerprint.head.size == 0) file->may_have_grown = file->has_vanished = false;
  }
}

// Rotations from before a path was followed are not read. Their content is noted, since an archive that is
// made of one later may bear a new time.
void FileScanner::Scan::remember_old(Rotations& rotations) {
  std::erase_if(rotations,
                [](const auto& one) { return compression::compression_by_name(one.first->path) != nullptr; });
  std::ranges::sort(rotations, std::greater(), [](const auto& one) { return one.first->stat.modified; });
  rotations.resize(std::min(rotations.size(), kMaxRememberedRotations));
  for (const auto& [found, rotation_of] : rotations) {
    const std::shared_ptr<OpenFile> handle = open(*found, false);
    TrackedFile entry;
    entry.skip = Skip::kOldRotation;
    try {
      // A copy of the live file is its successor as soon as that is truncated.
      if (!handle || handle->length() == 0 || is_copy_of_generation(*found, *handle, rotation_of)) continue;
      entry.update_from(*handle, Fingerprint().extended(*handle));
    } catch (const Error&) {
      continue;  // the topology did not ask for it
    }
    track(*found, rotation_of, true, std::move(entry));
  }
}

TrackedFile* FileScanner::Scan::admit(FoundFile& found, const RotationOf& rotation_of, bool is_rotation) {
  if (const auto known = scanner_.copies_.find(found.stat.inode);
      known != scanner_.copies_.end() && known->second == found.stat) {
    copies_.insert(*known);
    result.awaited.insert(found.path);
    return nullptr;
  }
  const std::shared_ptr<OpenFile> handle = open(found, !is_taking_over() || !found.glob_path.empty());
  TrackedFile entry;
  try {
    // The print is taken first, so that bytes which replace those that were judged make it another file.
    if (handle) entry.update_from(*handle, Fingerprint().extended(*handle));
    if (handle && is_put_off(found, *handle, rotation_of, is_rotation)) {
      result.awaited.insert(found.path);
      awaits_rotation_ =
          awaits_rotation_ || (is_rotation && found.stat.size > 0 && !copies_.contains(found.stat.inode));
    } else if (handle) {
      if (!choose_start(found, *handle, found)) return nullptr;
      if (positions_.may_keep_open(entry)) entry.set_handle(handle);
      entry.is_order_unsure = true;
      return &track(found, rotation_of, is_rotation, std::move(entry));
    }
  } catch (const Error& error) {
    result.troubles[found.path] = error.what();
  }
  has_left_rotation_ = has_left_rotation_ || (found.glob_path.empty() && found.stat.size > 0 &&
                                              !copies_.contains(found.stat.inode));
  return nullptr;
}

TrackedFile& FileScanner::Scan::track(FoundFile& found, const RotationOf& rotation_of, bool is_rotation,
                                      TrackedFile entry) {
  entry.glob_path = is_rotation ? rotation_of.glob_path : found.glob_path;
  entry.live_path = is_rotation ? rotation_of.origin.live_path : found.path;
  entry.path = found.path;
  entry.generation = is_rotation ? ++last_generation_ : 0;
  if (is_rotation) entry.run.own_glob_path = found.glob_path;
  if (const auto relative = by_live_path_.find(entry.live_path); relative != by_live_path_.end()) {
    entry.followed_since = relative->second->followed_since;
  } else {
    entry.followed_since = is_new_path(entry.glob_path) ? time_ : source_.since;
  }

  TrackedFile& file = positions_.add(source_);
  entry.number = file.number;
  file = std::move(entry);
  found.is_claimed = true;
  files_.push_back(&file);
  by_live_path_.emplace(file.live_path, &file);
  return file;
}

bool FileScanner::Scan::is_put_off(const FoundFile& found, OpenFile& handle, const RotationOf& rotation_of,
                                   bool is_rotation) {
  if (!options_.rotates) return false;
  const std::string plain(compression::without_archive_suffix(found.path));
  const bool is_archive = handle.is_compressed() || compression::compression_by_name(found.path) != nullptr;
  const bool is_fresh =
      !options_.is_once && std::chrono::abs(Nanos(time_ - found.stat.modified)) < kCopyWindow;
  if (handle.length() == 0) {
    // One of shred's passes writes zeros.
    if (handle.stat().size > 0 && Nanos(time_ - handle.stat().modified) < kShredTime &&
        has_shredded_size(handle.stat())) {
      result.needs_rescan = true;
      return true;
    }
    // It may be about to become a copy.
    const bool may_be_copy =
        is_fresh && !rotation_of.glob_path.empty() && !is_new_path(rotation_of.glob_path);
    result.needs_rescan = result.needs_rescan || may_be_copy;
    return is_archive || is_rotation || may_be_copy;
  }
  if (!is_archive && rotation_of.glob_path.empty() && !missing_.contains(found.stat.inode)) return false;
  // It is being written, and may have become a missing file's copy since step 2 compared them.
  if (handle.stat() != found.stat && is_rotation && !handle.is_unfinished() && !missing_.empty() &&
      (is_archive || found.glob_path.empty())) {
    is_racing_ = true;
    return true;
  }
  const std::string head = handle.read(0, Fingerprint::kSpanSize);
  if (is_archive) {
    // Until it is whole, and the file that it is made of is gone, there is no telling what it is.
    if (head.size() < Fingerprint::kSpanSize && handle.is_unfinished()) {
      if (Nanos(time_ - found.stat.modified) < kShredTime) return true;
      throw Error("{} is {} that stops short; it is read when it grows", found.path,
                  handle.archive()->compression().name);
    }
    if (head.empty()) {
      copies_[found.stat.inode] = found.stat;
      return true;
    }
    const std::optional<FileStat> plain_stat = plain != found.path ? stat_file(plain) : std::nullopt;
    if (const FoundFile* listed = plain_stat ? find(*plain_stat) : nullptr; listed != nullptr) {
      const std::shared_ptr<OpenFile> original = open(*listed, false);
      Fingerprint fingerprint;
      fingerprint.extend_head(handle);
      if (!original || fingerprint.compare(*original) == Fingerprint::Match::kSame) return true;
    }
  }
  if (head.empty()) return true;
  const bool may_be_rotation = is_archive || !rotation_of.glob_path.empty();
  if (may_be_under_shred(handle, head, may_be_rotation)) {
    result.needs_rescan = true;
    return true;
  }
  if (may_be_rotation && (looks_shredded(handle) || shredded_length(handle))) {
    if (Nanos(time_ - found.stat.modified) < kShredTime) return true;
    if (head.size() >= kMinRandomSample) throw Error(describe_shredded(found.path));
  }
  if (rotation_of.glob_path.empty()) return false;

  if ((!is_rotation && !is_fresh) || !is_copy_of_generation(found, handle, rotation_of)) return false;
  const bool is_surely_rotation = rotation_of.is_suffixed() || found.glob_path.empty();
  if (!is_surely_rotation && !is_fresh) return false;
  if (is_surely_rotation && !is_racing_) copies_[found.stat.inode] = found.stat;
  if (!is_surely_rotation) result.needs_rescan = true;
  return true;
}

// Also true if it cannot be told just now, because the original is changing hands.
bool FileScanner::Scan::is_copy_of_generation(const FoundFile& found, OpenFile& handle,
                                              const RotationOf& rotation_of) {
  for (TrackedFile* file : generations_of(rotation_of.origin.live_path)) {
    if (!file->is_reachable() || !file->run.trouble.empty()) continue;
    // Generations may say the same. One that ended before the live file began is no copy of that, and a
    // rotator makes no copies of its own rotations.
    const bool is_sibling =
        file->missing_since == 0 && file->generation != 0 && matches_scheme_of(found.path, *file) &&
        (!handle.is_compressed() || compression::compression_by_name(file->path) != nullptr) &&
        compression::without_archive_suffix(found.path) != compression::without_archive_suffix(file->path);
    const bool is_older =
        !found.stat.is_as_written && found.stat.modified < file->stat.created && file->generation == 0;
    if (is_sibling || is_older) continue;
    // Its own descriptor would lose its place if it is an archive.
    const bool is_usable =
        file->handle && !file->reads_copy && (!file->handle->is_compressed() || file->missing_since != 0);
    try {
      if (!is_usable && file->missing_since != 0) {
        if (file->fingerprint.compare(handle) == Fingerprint::Match::kSame) return true;
        continue;
      }
      const bool was_racing = std::exchange(is_racing_, false);
      const std::shared_ptr<OpenFile> original =
          is_usable ? file->handle : open({"", file->path, file->stat}, false);
      if (is_racing_) return true;
      is_racing_ = was_racing;
      if (!original) continue;
      original->restat();
      if (is_copy(handle, *original)) return true;
      if (original->is_compressed() || file->fingerprint.compare(*original) == Fingerprint::Match::kSame)
        continue;
    } catch (const Error&) {
      continue;  // whichever is damaged is reported when it is read
    }
    is_racing_ = true;
    return true;
  }
  return false;
}

// Such a file is judged once it has stopped changing.
bool FileScanner::Scan::may_be_under_shred(const OpenFile& handle, std::string_view head,
                                           bool is_rotation) const {
  const FileStat& stat = handle.stat();
  const bool is_changing = stat.is_as_written && std::chrono::abs(Nanos(time_ - stat.modified)) < kShredPause;
  if (!is_changing || options_.is_once || options_.text_unit == 0 || handle.is_compressed() ||
      is_plain_text(head))
    return false;
  // A file that goes on growing is soon of another size.
  return (is_rotation && is_size_during_shred(stat.size)) || has_shredded_size(stat);
}

bool FileScanner::Scan::has_shredded_size(const FileStat& stat) const {
  const auto [first, last] = missing_.equal_range(stat.inode);
  return std::any_of(first, last, [&](const auto& missing) {
    const FileStat& was = missing.second->stat;
    return was.is_same_inode(stat) && is_shredded_size(was.size, stat.size);
  });
}

std::optional<uint64_t> FileScanner::Scan::shredded_length(OpenFile& handle) const {
  const auto [first, last] = missing_.equal_range(handle.stat().inode);
  for (auto one = first; one != last; ++one) {
    const FileStat& was = one->second->stat;
    if (!was.is_same_inode(handle.stat())) continue;
    if (const std::optional<uint64_t> length = files::shredded_length(handle, was)) return length;
  }
  return std::nullopt;
}

// False for a file beside the matching ones that the tool before this one did not know.
bool FileScanner::Scan::choose_start(TrackedFile& file, OpenFile& handle, const FoundFile& found) {
  std::optional<uint64_t> start;
  if (options_.rotates) start = shredded_length(handle);
  if (is_taking_over()) start = options_.take_over->offset_of(found.glob_path, found.path, handle);
  if (found.glob_path.empty() && !start) return !is_taking_over();
  const bool is_new = is_new_path(found.glob_path) && !positions_.has_lost_positions();
  const bool is_too_old = options_.ignore_older && Nanos(time_ - file.stat.modified) > *options_.ignore_older;
  if (!start && (is_too_old || (is_new && options_.starts_at_end))) {
    // Only expanding an archive would tell where it ends.
    if (handle.is_compressed()) file.skip = Skip::kOldArchive;
    const bool seeks_line = !is_too_old && options_.has_plain_newlines && !handle.is_compressed();
    start = seeks_line ? last_boundary(handle) : file.length;
  }
  if (start) file.committed = file.emitted = {*start};
  // An archive's length is an estimate, and may fall short of where the other tool stopped.
  if (handle.is_compressed() && file.skip == Skip::kNone)
    file.length = std::max(file.length, file.emitted.offset + 1);
  return true;
}

}  // namespace rollway::sources::files
