#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "shared/base/file.h"
#include "shared/compression/archive_format.h"

namespace rollway::sources::files {

// Reads a compressed file by the offsets of its expanded bytes. Going forward is cheap. Going back expands
// the file again from its start, except within its first 2 KiB.
//
// `fd` must outlive it. Methods that read throw Error.
class Archive {
 public:
  Archive(const compression::ArchiveFormat& format, const Fd& fd, std::string path, uint64_t size);

  // The file has changed, and now has this size.
  void resize(uint64_t size);
  const compression::ArchiveFormat& format() const { return format_; }

  // The expanded length, once the end was reached.
  std::optional<uint64_t> length() const { return length_; }
  // The length in a gzip file's trailer. It is wrong past 4 GiB, or with several members.
  std::optional<uint64_t> claimed_length() const;
  // A guess at the length until it is known. It is always past what was read.
  uint64_t estimated_length() const;
  // Whether the last read found the file to end inside a stream, as it does while it is being written.
  bool is_unfinished() const { return is_unfinished_; }

  // Returns less than `size` only at the end.
  size_t read(uint64_t offset, char* out, size_t size);
  // Does a bounded part of the work of reaching `offset`, and returns true when it is done.
  bool seek_towards(uint64_t offset);
  // Frees the decompressor.
  void rewind();

 private:
  size_t expand(char* out, size_t size);
  void check_zip_has_one_file() const;

  const compression::ArchiveFormat& format_;
  const Fd& fd_;
  const std::string path_;
  uint64_t size_ = 0;
  uint64_t claimed_length_ = 0;
  std::optional<uint64_t> length_;
  bool is_unfinished_ = false;
  std::string head_;  // the first expanded bytes

  std::unique_ptr<compression::Decompressor> decompressor_;  // null between streams
  std::string buffer_;
  std::string_view input_;
  uint64_t stored_ = 0;  // bytes of the file that were read
  uint64_t expanded_ = 0;
};

}  // namespace rollway::sources::files
