#pragma once

#include <optional>
#include <string_view>

#include "shared/compression/decompressor.h"

// Recognises compressed log files. No I/O.
namespace rollway::compression {

struct ArchiveFormat {
  std::string_view name;
  std::string_view suffix;
  // The file's first bytes. Empty if they are too few to tell from a binary log; then the suffix decides.
  std::string_view magic;
  std::optional<Decompressor::Algorithm> algorithm;  // nullopt if it cannot be decompressed
  bool is_large = false;                             // its decompressor can take megabytes of memory
};

// Both return null for a file that is not compressed. `start` is the file's first 512 bytes, or all of it.
const ArchiveFormat* format_by_name(std::string_view path);
const ArchiveFormat* format_by_content(std::string_view start, std::string_view path);

inline bool has_archive_suffix(std::string_view path) { return format_by_name(path) != nullptr; }
// Also removes the ".tmp" of an archive that is being written.
std::string_view without_archive_suffix(std::string_view path);

}  // namespace rollway::compression
