#include "node/sources/files/scanning/missed_rotation.h"

#include <algorithm>

#include "shared/compression/compression.h"

namespace rollway::sources::files {
namespace {

bool is_known_rotation(const TrackedFile* file) {
  return file->generation != 0 && file->rotated_path() != file->home && file->skip != Skip::kOldRotation;
}

bool is_on_disk(const TrackedFile* file) {
  return is_known_rotation(file) && (file->missing_since == 0 || !file->run.successor.empty());
}

// bzip2 and some file systems keep whole seconds.
bool was_modified_since(const FileStat& stamp, int64_t time) {
  constexpr int64_t kSecond = 1'000'000'000;
  return stamp.modified + (stamp.modified % kSecond == 0 ? kSecond : 0) > time;
}

bool has_same_name_scheme(const std::string& path, const TrackedFile& generation) {
  return scheme_of(name_in(path)) == scheme_of(name_in(generation.rotated_path()));
}

bool fits_by_name(const FoundFile& unknown, const RotationFinder::Origin& origin, const Family& family) {
  if (origin.is_declared || origin.hint == NameHint::kSuffixed) return true;
  const auto is_alike = [&](const TrackedFile* file) {
    if (!is_known_rotation(file)) return false;
    return origin.hint == NameHint::kWeak ? is_named_like(unknown.path, *file)
                                          : has_same_name_scheme(unknown.path, *file);
  };
  if (std::ranges::any_of(family, is_alike)) return true;
  // With no generation to go by, a likely name will do.
  return origin.hint != NameHint::kWeak && std::ranges::none_of(family, is_on_disk);
}

bool was_replaced_unseen(const FoundFile& unknown, const Family& family, ScanTimes times) {
  bool has_changed = false;
  for (const TrackedFile* file : family) {
    has_changed = has_changed ||
                  std::max({file->born, file->stamp.modified, file->missing_since}) >= times.unwatched_since;
    if (file->generation != 0 || file->born == 0 || file->born >= times.now) continue;
    // What was made after the live file was first seen cannot have come before it.
    const FileStat& stamp = unknown.stamp;
    const int64_t made = stamp.created != 0 ? std::min(stamp.created, stamp.modified) : stamp.modified;
    if (file->born < times.unwatched_since || made > file->born) return false;
  }
  return has_changed || last_seen_rotation(family) != nullptr;
}

bool dates_from(int64_t time, const FoundFile& unknown, const Family& family) {
  const TrackedFile* older = last_seen_rotation(family);
  const auto order =
      older != nullptr ? compare_rotations(unknown.path, older->rotated_path(), older->home) : std::nullopt;
  if (order && order->is_certain) return order->is_later;
  if (was_written_since(unknown.stamp, time)) return true;
  if (unknown.stamp.created < time) return false;
  // A new file with an old time: either an old rotation was compressed, or the time is wrong.
  return order ? order->is_later : compression::compression_by_name(unknown.path) == nullptr;
}

}  // namespace

const TrackedFile* last_seen_rotation(const Family& family) {
  const TrackedFile* last = nullptr;
  for (const TrackedFile* file : family) {
    if (is_on_disk(file) && !file->is_order_unsure &&
        (last == nullptr || file->generation > last->generation))
      last = file;
  }
  return last;
}

bool is_named_like(const std::string& path, const TrackedFile& generation) {
  const std::string_view folder = folder_of(path);
  // A rotator may leave its youngest files beside the live one, and move them later.
  return has_same_name_scheme(path, generation) &&
         (folder == folder_of(generation.home) ||
          scheme_of(folder) == scheme_of(folder_of(generation.rotated_path())));
}

bool was_written_since(const FileStat& unknown, int64_t time) {
  return was_modified_since(unknown, time) && (unknown.created == 0 || unknown.created >= time);
}

bool is_missed_rotation(const FoundFile& unknown, const RotationFinder::Origin& origin, const Family& family,
                        ScanTimes times) {
  // Once the place of a vanished file is known, the generations after it are wanted too.
  for (const TrackedFile* file : family) {
    if (file->has_vanished) times.unwatched_since = std::min(times.unwatched_since, file->born);
  }
  times.unwatched_since = std::max(times.unwatched_since, family.front()->followed_since);
  return fits_by_name(unknown, origin, family) && was_replaced_unseen(unknown, family, times) &&
         dates_from(times.unwatched_since, unknown, family);
}

}  // namespace rollway::sources::files
