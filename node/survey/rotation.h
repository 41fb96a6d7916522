#pragma once

#include <string>
#include <string_view>
#include <vector>

// What a file's name says about rotation. A name only suggests where to look; content decides.
namespace rollway {

struct RotationBase {
  std::string path;
  // The number or date follows the whole name, as in app.log.1. One inside it, as in app-1.log, is as
  // likely to be another writer's own file.
  bool is_suffixed = false;

  bool operator==(const RotationBase&) const = default;
};

// The paths of which this one could be a rotation, the longest first.
std::vector<RotationBase> rotation_bases(std::string_view path);

// Whether `path` could be what became of `home`, also under a name such as app.log.old.
bool is_named_after(std::string_view path, std::string_view home);

// Whether two rotations are named by one scheme: they differ only in digits and in compression.
bool is_same_scheme(std::string_view one, std::string_view other);

// For rotations with the same time: logrotate's numbers count up with age, and dates count down.
bool is_named_older(std::string_view one, std::string_view other);

std::string_view without_gz(std::string_view path);
// Whether it ends as the output of a compressor other than gzip does.
bool is_foreign_archive(std::string_view path);

}  // namespace rollway
