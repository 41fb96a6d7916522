#include "shared/compression/archive_format.h"

#include <algorithm>
#include <array>

namespace rollway::compression {
namespace {

using namespace std::string_view_literals;
using enum Decompressor::Algorithm;

constexpr auto kFormats = std::to_array<ArchiveFormat>({
    {"gzip", ".gz", "\x1F\x8B\x08", kZlib},
    {"xz", ".xz", "\xFD\x37\x7A\x58\x5A\x00"sv, kLzma, true},
    {"zstd", ".zst", "\x28\xB5\x2F\xFD", kZstd, true},
    // pzstd begins with a frame to skip.
    {"zstd", ".zstd", "\x50\x2A\x4D\x18", kZstd, true},
    {"bzip2", ".bz2", "BZh", kBzip2, true},
    {"lz4", ".lz4", "\x04\x22\x4D\x18", kLz4, true},
    {"zip", ".zip", "PK\x03\x04", kZip},
    {"lzma", ".lzma", "", kLzma, true},
    {"7z", ".7z", "7z\xBC\xAF\x27\x1C"},
    {"brotli", ".br", ""},
    {"compress", ".Z", ""},
    {"lzip", ".lz", "LZIP\x01"},
    {"lzop", ".lzo", "\x89LZO\x00"sv},
    {"rar", ".rar", "Rar!\x1A\x07"},
    {"snappy", ".sz", "\xFF\x06\x00\x00sNaPpY"sv},
});

constexpr ArchiveFormat kTar{"tar", ".tar"};

bool has_magic(const ArchiveFormat& format, std::string_view start) {
  if (format.magic.empty() || !start.starts_with(format.magic)) return false;
  if (format.name != "bzip2") return true;
  // A line of text could begin with "BZh". A block, or the end of an empty stream, follows the level.
  const std::string_view block = start.substr(std::min<size_t>(4, start.size()));
  return block.starts_with("1AY&SY") || block.starts_with("\x17\x72\x45\x38\x50\x90");
}

}  // namespace

const ArchiveFormat* format_by_name(std::string_view path) {
  const auto* found = std::ranges::find_if(
      kFormats, [&](const ArchiveFormat& format) { return path.ends_with(format.suffix); });
  return found != kFormats.end() ? found : nullptr;
}

const ArchiveFormat* format_by_content(std::string_view start, std::string_view path) {
  for (const ArchiveFormat& format : kFormats) {
    if (has_magic(format, start)) return &format;
  }
  constexpr size_t kTarMagicAt = 257;
  const std::string_view tar = start.substr(std::min(kTarMagicAt, start.size()));
  if (tar.starts_with("ustar\0"sv) || tar.starts_with("ustar  \0"sv)) return &kTar;
  const ArchiveFormat* named = format_by_name(path);
  return named != nullptr && named->magic.empty() ? named : nullptr;
}

std::string_view without_archive_suffix(std::string_view path) {
  if (path.ends_with(".tmp")) path.remove_suffix(4);
  if (const ArchiveFormat* format = format_by_name(path)) path.remove_suffix(format->suffix.size());
  return path;
}

}  // namespace rollway::compression
