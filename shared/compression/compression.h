#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string_view>

// The formats in which log files are compressed. No I/O.
namespace rollway::compression {

// Expands one stream. An archive may hold several, one after the other.
class Decompressor {
 public:
  Decompressor() = default;
  Decompressor(const Decompressor&) = delete;
  Decompressor& operator=(const Decompressor&) = delete;
  virtual ~Decompressor() = default;

  // Takes what it uses off the front of `input`, and what it fills off the front of `output`.
  // Returns true at the end of the stream. Throws Error, with the reason alone.
  virtual bool expand(std::string_view& input, std::span<char>& output) = 0;
};

struct Compression {
  std::string_view name;
  std::string_view suffix;
  // How a file begins. Empty if that is too short to tell from a binary log, so that the suffix decides.
  std::string_view magic;
  // Null for a format that cannot be expanded.
  std::unique_ptr<Decompressor> (*open)() = nullptr;
  // Whether a decompressor can take megabytes of memory.
  bool is_large = false;
};

// Both give null for a file that is not compressed.
const Compression* compression_by_name(std::string_view path);
// `start` is the file's first 512 bytes, or all of it.
const Compression* compression_by_content(std::string_view start, std::string_view path);

// The path without the suffix of a compression, or the ".tmp" of an archive that is being written.
std::string_view without_archive_suffix(std::string_view path);

}  // namespace rollway::compression
