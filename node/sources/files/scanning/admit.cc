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
uint64_t last_boundary(OpenFile& content) {
  const uint64_t length = content.length();
  const uint64_t from = length - std::min<uint64_t>(length, 64 * kKiB);
  if (length == 0 || content.read(length - 1, 1) == "\n") return length;
  const size_t newline = content.read(from, length - from).rfind('\n');
  if (newline != std::string::npos) return from + newline + 1;
  return from == 0 ? 0 : length;
}

std::string exact_scheme(std::string_view path) {
  return scheme_of(folder_of(path), true) + '/' + scheme_of(name_in(path), true);
}

}  // namespace

void FileScanner::Scan::admit_all() {
  std::vector<FoundFile*> unknown;
  for (const auto& [inode, sighting] : by_inode_) {
    if (!sighting->is_claimed) unknown.push_back(sighting);
  }
  if (unknown.empty()) return;
  for (TrackedFile* file : files_) {
    if (file->is_forgotten) continue;
    by_home_.emplace(file->home, file);
    if (file->missing_since != 0) missing_.emplace(file->stamp.inode, file);
    const std::string& path = file->rotated_path();
    if (name_in(path) != name_in(file->home) && file->skip == Skip::kNone &&
        !is_named_after(path, file->home))
      by_scheme_.emplace(exact_scheme(path), file);
  }

  // Rotations need their file to be known first. It matches a glob, and its path is shorter.
  std::ranges::sort(unknown, {}, [](const FoundFile* one) {
    return std::tuple(one->label.empty(), one->path.size(), std::string_view(one->path));
  });
  std::map<std::string, Rotations> missed;
  std::map<std::string, Rotations> old;
  for (FoundFile* sighting : unknown) {
    Kin kin = kin_of(*sighting);
    const bool is_matched = !sighting->label.empty();
    if ((is_matched && kin.is_suffixed()) || is_missed_rotation(*sighting, kin)) {
      missed[kin.origin.home].emplace_back(sighting, kin);
    } else if (is_matched) {
      admit(*sighting, kin, false);
    } else if (!kin.label.empty() && is_first_sight(kin) && kin.origin.hint != NameHint::kWeak) {
      old[kin.origin.home].emplace_back(sighting, kin);
    }
  }
  for (const auto& [home, rotations] : missed) admit_in_order(rotations);
  for (auto& [home, rotations] : old) remember_old(rotations);
}

Family FileScanner::Scan::family_of(const std::string& home) const {
  Family family;
  const auto [first, last] = by_home_.equal_range(home);
  for (auto one = first; one != last; ++one) family.push_back(one->second);
  return family;
}

FileScanner::Scan::Kin FileScanner::Scan::kin_of(const FoundFile& sighting) {
  if (!coverage_.rotates) return {};
  const std::vector<RotationFinder::Origin> origins = finder_.origins_of(sighting.path);
  for (const RotationFinder::Origin& origin : origins) {
    if (const auto found = by_home_.find(origin.home); found != by_home_.end())
      return {found->second->label, origin};
    // app-2-20240506.log is a rotation of app-2.log if there is one, and not of app.log.
    const auto is_rotation_too = [](const RotationBase& base) { return base.hint != NameHint::kWeak; };
    const bool has_other_owner = sighting.label.empty() && origin.is_beside && !origin.is_declared &&
                                 origin.home != compression::without_archive_suffix(sighting.path) &&
                                 folders_.holds(origin.home) &&
                                 std::ranges::none_of(rotation_bases(name_in(origin.home)), is_rotation_too);
    if (has_other_owner) return {};
  }
  if (!sighting.label.empty()) return {};
  // A rotator may give names that have nothing of the file's own. Then a known generation shows the scheme.
  if (const auto alike = by_scheme_.empty() ? by_scheme_.end() : by_scheme_.find(exact_scheme(sighting.path));
      alike != by_scheme_.end()) {
    return {alike->second->label, {alike->second->home}};
  }
  // A file that would have matched a glob, had it been seen.
  for (const RotationFinder::Origin& origin : origins) {
    if (origin.is_beside && origin.hint != NameHint::kSuffixed) continue;
    if (std::string label = finder_.label_at(origin.home); !label.empty()) return {std::move(label), origin};
  }
  return {};
}

bool FileScanner::Scan::is_first_sight(const Kin& kin) const {
  const auto relative = by_home_.find(kin.origin.home);
  return relative != by_home_.end() ? relative->second->followed_since == time_ : is_new_path(kin.label);
}

bool FileScanner::Scan::is_missed_rotation(const FoundFile& sighting, const Kin& kin) const {
  if (kin.label.empty()) return false;
  const Family family = family_of(kin.origin.home);
  if (is_taking_over()) return sighting.label.empty() && !family.empty();
  if (is_first_sight(kin) || survey_.glob_.excludes(sighting.path)) return false;
  if (!family.empty()) {
    ScanTimes times{unwatched_since_, time_};
    // The path was dropped for a while, or comes from another source. So this one's scans did not cover it.
    if (is_new_path(kin.label)) {
      times.unwatched_since = 0;
      for (const TrackedFile* file : family) {
        if (file->born < time_) times.unwatched_since = std::max(times.unwatched_since, file->born + 1);
      }
    }
    return files::is_missed_rotation(sighting, kin.origin, family, times);
  }
  if (!was_written_since(sighting.stamp, std::max(unwatched_since_, trail_.since))) return false;
  const auto is_alike = [&](const TrackedFile* file) {
    return file->skip != Skip::kOldRotation && file->rotated_path() != file->home &&
           is_named_like(sighting.path, *file);
  };
  return kin.origin.is_beside || kin.origin.is_declared || std::ranges::any_of(files_, is_alike);
}

// All of one family. Those that an earlier scan found take their places among them, unless they are begun.
void FileScanner::Scan::admit_in_order(const Rotations& rotations) {
  const std::string& home = rotations.front().second.origin.home;
  Family waiting = family_of(home);
  const TrackedFile* older = last_seen_rotation(waiting);
  uint64_t last_seen = 0;
  for (const TrackedFile* file : waiting)
    last_seen = std::max(last_seen, file->is_order_unsure ? 0 : file->generation);
  std::erase_if(waiting, [&](const TrackedFile* file) {
    return file->generation <= last_seen || file->read_offset() > 0 || file->missing_since != 0;
  });

  std::vector<RotatedFile> order;
  order.reserve(rotations.size() + waiting.size());
  for (const auto& [sighting, kin] : rotations)
    order.push_back({sighting->path, sighting->stamp, order.size()});
  for (const TrackedFile* file : waiting) order.push_back({file->path, file->stamp, order.size()});
  sort_rotations(order, home, older != nullptr ? std::string_view(older->rotated_path()) : "");
  bool has_admitted = false;
  for (const RotatedFile& next : order) {
    if (next.index < rotations.size()) {
      const auto& [sighting, kin] = rotations[next.index];
      has_admitted = admit(*sighting, kin, true) != nullptr || has_admitted;
    } else if (has_admitted) {
      TrackedFile& file = *waiting[next.index - rotations.size()];
      file.generation = ++last_generation_;
      file.is_unsaved = true;
    }
  }
  // A file that was empty when last seen cannot be found by its content, but it is among these.
  for (TrackedFile* file : has_admitted ? family_of(home) : Family()) {
    if (file->print.head.size == 0) file->may_have_grown = file->has_vanished = false;
  }
}

// Rotations from before a path was followed are not read. Their content is noted, since an archive that is
// made of one later may bear a new time.
void FileScanner::Scan::remember_old(Rotations& rotations) {
  std::erase_if(rotations,
                [](const auto& one) { return compression::compression_by_name(one.first->path) != nullptr; });
  std::ranges::sort(rotations, std::greater(), [](const auto& one) { return one.first->stamp.modified; });
  rotations.resize(std::min(rotations.size(), kMaxRememberedRotations));
  for (const auto& [sighting, kin] : rotations) {
    const std::shared_ptr<OpenFile> content = open(*sighting, false);
    TrackedFile found;
    found.skip = Skip::kOldRotation;
    try {
      // A copy of the live file is its successor as soon as that is truncated.
      if (!content || content->length() == 0 || is_copy_of_kin(*sighting, *content, kin)) continue;
      found.absorb(*content, Fingerprint().extended(*content));
    } catch (const Error&) {
      continue;  // the topology did not ask for it
    }
    track(*sighting, kin, true, std::move(found));
  }
}

TrackedFile* FileScanner::Scan::admit(FoundFile& sighting, const Kin& kin, bool is_rotation) {
  if (const auto known = survey_.copies_.find(sighting.stamp.inode);
      known != survey_.copies_.end() && known->second == sighting.stamp) {
    copies_.insert(*known);
    result.awaited.insert(sighting.path);
    return nullptr;
  }
  const std::shared_ptr<OpenFile> content = open(sighting, !is_taking_over() || !sighting.label.empty());
  TrackedFile found;
  try {
    // The print is taken first, so that bytes which replace those that were judged make it another file.
    if (content) found.absorb(*content, Fingerprint().extended(*content));
    if (content && is_put_off(sighting, *content, kin, is_rotation)) {
      result.awaited.insert(sighting.path);
      awaits_rotation_ = awaits_rotation_ ||
                         (is_rotation && sighting.stamp.size > 0 && !copies_.contains(sighting.stamp.inode));
    } else if (content) {
      if (!choose_start(found, *content, sighting)) return nullptr;
      if (positions_.may_keep_open(found)) found.keep(content);
      found.is_order_unsure = true;
      return &track(sighting, kin, is_rotation, std::move(found));
    }
  } catch (const Error& error) {
    result.troubles[sighting.path] = error.what();
  }
  has_left_rotation_ = has_left_rotation_ || (sighting.label.empty() && sighting.stamp.size > 0 &&
                                              !copies_.contains(sighting.stamp.inode));
  return nullptr;
}

TrackedFile& FileScanner::Scan::track(FoundFile& sighting, const Kin& kin, bool is_rotation,
                                      TrackedFile found) {
  found.label = is_rotation ? kin.label : sighting.label;
  found.home = is_rotation ? kin.origin.home : sighting.path;
  found.path = sighting.path;
  found.generation = is_rotation ? ++last_generation_ : 0;
  if (is_rotation) found.run.shown = sighting.label;
  if (const auto relative = by_home_.find(found.home); relative != by_home_.end()) {
    found.followed_since = relative->second->followed_since;
  } else {
    found.followed_since = is_new_path(found.label) ? time_ : trail_.since;
  }

  TrackedFile& file = positions_.add(trail_);
  found.number = file.number;
  file = std::move(found);
  sighting.is_claimed = true;
  files_.push_back(&file);
  by_home_.emplace(file.home, &file);
  return file;
}

bool FileScanner::Scan::is_put_off(const FoundFile& sighting, OpenFile& content, const Kin& kin,
                                   bool is_rotation) {
  if (!coverage_.rotates) return false;
  const std::string plain(compression::without_archive_suffix(sighting.path));
  const bool is_archive =
      content.is_compressed() || compression::compression_by_name(sighting.path) != nullptr;
  const bool is_fresh =
      !coverage_.is_hurried && std::chrono::abs(Nanos(time_ - sighting.stamp.modified)) < kCopyWindow;
  if (content.length() == 0) {
    // One of shred's passes writes zeros.
    if (content.stamp().size > 0 && Nanos(time_ - content.stamp().modified) < kShredTime &&
        has_shredded_size(content.stamp())) {
      result.is_unsettled = true;
      return true;
    }
    // It may be about to become a copy.
    const bool may_be_copy = is_fresh && !kin.label.empty() && !is_new_path(kin.label);
    result.is_unsettled = result.is_unsettled || may_be_copy;
    return is_archive || is_rotation || may_be_copy;
  }
  if (!is_archive && kin.label.empty() && !missing_.contains(sighting.stamp.inode)) return false;
  // It is being written, and may have become a missing file's copy since step 2 compared them.
  if (content.stamp() != sighting.stamp && is_rotation && !content.is_unfinished() && !missing_.empty() &&
      (is_archive || sighting.label.empty())) {
    is_racing_ = true;
    return true;
  }
  const std::string head = content.read(0, Fingerprint::kSpanSize);
  if (is_archive) {
    // Until it is whole, and the file that it is made of is gone, there is no telling what it is.
    if (head.size() < Fingerprint::kSpanSize && content.is_unfinished()) {
      if (Nanos(time_ - sighting.stamp.modified) < kShredTime) return true;
      throw Error("{} is {} that stops short; it is read when it grows", sighting.path,
                  content.archive()->compression().name);
    }
    if (head.empty()) {
      copies_[sighting.stamp.inode] = sighting.stamp;
      return true;
    }
    const std::optional<FileStat> source = plain != sighting.path ? stat_file(plain) : std::nullopt;
    if (const FoundFile* listed = source ? find(*source) : nullptr; listed != nullptr) {
      const std::shared_ptr<OpenFile> original = open(*listed, false);
      Fingerprint print;
      print.extend_head(content);
      if (!original || print.compare(*original) == Fingerprint::Likeness::kSame) return true;
    }
  }
  if (head.empty()) return true;
  const bool may_be_rotation = is_archive || !kin.label.empty();
  if (may_be_under_shred(content, head, may_be_rotation)) {
    result.is_unsettled = true;
    return true;
  }
  if (may_be_rotation && (looks_shredded(content) || shredded_length(content))) {
    if (Nanos(time_ - sighting.stamp.modified) < kShredTime) return true;
    if (head.size() >= kMinRandomSample) throw Error(describe_shredded(sighting.path));
  }
  if (kin.label.empty()) return false;

  if ((!is_rotation && !is_fresh) || !is_copy_of_kin(sighting, content, kin)) return false;
  const bool is_surely_rotation = kin.is_suffixed() || sighting.label.empty();
  if (!is_surely_rotation && !is_fresh) return false;
  if (is_surely_rotation && !is_racing_) copies_[sighting.stamp.inode] = sighting.stamp;
  if (!is_surely_rotation) result.is_unsettled = true;
  return true;
}

// Also true if it cannot be told just now, because the original is changing hands.
bool FileScanner::Scan::is_copy_of_kin(const FoundFile& sighting, OpenFile& content, const Kin& kin) {
  for (TrackedFile* file : family_of(kin.origin.home)) {
    if (!file->is_reachable() || !file->run.trouble.empty()) continue;
    // Generations may say the same. One that ended before the live file began is no copy of that, and a
    // rotator makes no copies of its own rotations.
    const bool is_sibling =
        file->missing_since == 0 && file->generation != 0 && is_named_like(sighting.path, *file) &&
        (!content.is_compressed() || compression::compression_by_name(file->path) != nullptr) &&
        compression::without_archive_suffix(sighting.path) != compression::without_archive_suffix(file->path);
    const bool is_older = !sighting.stamp.is_as_written && sighting.stamp.modified < file->stamp.created &&
                          file->generation == 0;
    if (is_sibling || is_older) continue;
    // Its own descriptor would lose its place if it is an archive.
    const bool is_usable =
        file->content && !file->reads_copy && (!file->content->is_compressed() || file->missing_since != 0);
    try {
      if (!is_usable && file->missing_since != 0) {
        if (file->print.compare(content) == Fingerprint::Likeness::kSame) return true;
        continue;
      }
      const bool was_racing = std::exchange(is_racing_, false);
      const std::shared_ptr<OpenFile> original =
          is_usable ? file->content : open({"", file->path, file->stamp}, false);
      if (is_racing_) return true;
      is_racing_ = was_racing;
      if (!original) continue;
      original->restat();
      if (is_copy(content, *original)) return true;
      if (original->is_compressed() || file->print.compare(*original) == Fingerprint::Likeness::kSame)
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
bool FileScanner::Scan::may_be_under_shred(const OpenFile& content, std::string_view head,
                                           bool is_rotation) const {
  const FileStat& stamp = content.stamp();
  const bool is_changing =
      stamp.is_as_written && std::chrono::abs(Nanos(time_ - stamp.modified)) < kShredPause;
  if (!is_changing || coverage_.is_hurried || coverage_.text_unit == 0 || content.is_compressed() ||
      is_plain_text(head))
    return false;
  // A file that goes on growing is soon of another size.
  return (is_rotation && has_size_under_shred(stamp.size)) || has_shredded_size(stamp);
}

bool FileScanner::Scan::has_shredded_size(const FileStat& stamp) const {
  const auto [first, last] = missing_.equal_range(stamp.inode);
  return std::any_of(first, last, [&](const auto& missing) {
    const FileStat& was = missing.second->stamp;
    return was.is_same_inode(stamp) && is_shredded_size(was.size, stamp.size);
  });
}

std::optional<uint64_t> FileScanner::Scan::shredded_length(OpenFile& content) const {
  const auto [first, last] = missing_.equal_range(content.stamp().inode);
  for (auto one = first; one != last; ++one) {
    const FileStat& was = one->second->stamp;
    if (!was.is_same_inode(content.stamp())) continue;
    if (const std::optional<uint64_t> length = files::shredded_length(content, was)) return length;
  }
  return std::nullopt;
}

// False for a file beside the matching ones that the tool before this one did not know.
bool FileScanner::Scan::choose_start(TrackedFile& file, OpenFile& content, const FoundFile& sighting) {
  std::optional<uint64_t> start;
  if (coverage_.rotates) start = shredded_length(content);
  if (is_taking_over()) start = coverage_.take_over->offset_of(sighting.label, sighting.path, content);
  if (sighting.label.empty() && !start) return !is_taking_over();
  const bool is_new = is_new_path(sighting.label) && !positions_.is_doubtful();
  const bool is_too_old =
      coverage_.ignore_older && Nanos(time_ - file.stamp.modified) > *coverage_.ignore_older;
  if (!start && (is_too_old || (is_new && coverage_.starts_at_end))) {
    // Only expanding an archive would tell where it ends.
    if (content.is_compressed()) file.skip = Skip::kOldArchive;
    const bool seeks_line = !is_too_old && coverage_.has_plain_newlines && !content.is_compressed();
    start = seeks_line ? last_boundary(content) : file.length;
  }
  if (start) file.committed = file.emitted = {*start};
  // An archive's length is an estimate, and may fall short of where the other tool stopped.
  if (content.is_compressed() && file.skip == Skip::kNone)
    file.length = std::max(file.length, file.emitted.offset + 1);
  return true;
}

}  // namespace rollway::sources::files
