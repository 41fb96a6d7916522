#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "shared/base/file_stat.h"

// What a file's name says about rotation. A name only suggests where to look; content decides.
//
// A rotator adds a number or a date to the name: after it, before its extension or in front of it.
// It may then compress the file, and put it in another folder.
namespace rollway::sources::files {

// How strongly a name suggests a rotation.
enum class NameHint : uint8_t {
  kWeak,      // app-1.log is as likely to be another writer's own file
  kLikely,    // app-2024-05-06.log, app-1.log.gz
  kSuffixed,  // app.log.1, app.log.gz
};

struct RotationBase {
  std::string name;
  NameHint hint = NameHint::kWeak;

  bool operator==(const RotationBase&) const = default;
};

// The file names of which this one could be a rotation, the longest first and an archive's last.
std::vector<RotationBase> rotation_bases(std::string_view name);

// Whether the name in `path` could be derived from the name in `live_path`, even as app.log.backup.
bool is_named_after(std::string_view path, std::string_view live_path);

// Whether a name could be a rotation of any file: it is an archive's, or only a date, as in 2024-05-06.log.
bool could_be_any_rotation(std::string_view name);

// A name or a folder with each date as "D", and each other number as "#" unless `keeps_numbers`.
// All rotations of one log have the same scheme.
std::string scheme_of(std::string_view text, bool keeps_numbers = false);

struct NameOrder {
  bool is_later = false;
  // By a date. Numbers count up with age for logrotate, but down for others.
  bool is_certain = false;
};

// Whether `one` is a later rotation of `live_path` than `other`, if their paths show it.
std::optional<NameOrder> compare_rotations(std::string_view one, std::string_view other,
                                           std::string_view live_path);

struct RotatedFile {
  std::string_view path;
  FileStat stat;
  size_t index = 0;  // for the caller
};

// Puts the oldest first. Names decide where they can, since compressing or copying a file can give it a new
// time. `older` is the path of a rotation that is known to be older than these, or "".
void sort_rotations(std::span<RotatedFile> files, std::string_view live_path, std::string_view older);

}  // namespace rollway::sources::files
