#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "shared/base/file.h"

namespace rollway {

// What stat(2) says of a file.
struct Stamp {
  uint64_t device = 0;
  uint64_t inode = 0;
  uint64_t size = 0;
  int64_t modified = 0;  // nanoseconds since 1970

  bool is_same_inode(const Stamp& other) const { return inode == other.inode && device == other.device; }
  bool operator==(const Stamp&) const = default;
};

// The present, on the scale of Stamp::modified.
int64_t epoch_nanos();

// Follows symlinks. Gives nothing if no file is there, or a folder. Throws Error if it cannot tell, or if
// the file is of a kind that cannot be followed.
std::optional<Stamp> stamp_of(const std::string& path);

// Of whatever is there, or nothing if stat(2) fails.
std::optional<Stamp> raw_stamp_of(const std::string& path);

// The bytes of an open regular file, expanded if it is gzip. Offsets count the expanded bytes.
// All that touches the file throws Error.
class Content {
 public:
  Content(Fd fd, std::string path);
  ~Content();

  // Asks the file system again. The three below tell what it said.
  void restat();
  const Stamp& stamp() const { return stamp_; }
  bool is_compressed() const { return inflater_ != nullptr; }
  // For gzip that was not yet read to its end, what its last bytes claim.
  uint64_t length() const;
  // Whether the last read found a gzip stream to stop short, as it does while it is being written.
  bool is_unfinished() const;

  // Gives less than `size` only at the end.
  size_t read(uint64_t offset, char* out, size_t size);
  std::string read(uint64_t offset, size_t size);
  // Does a bounded part of the work of reaching `offset` in gzip, and says whether none is left.
  bool approach(uint64_t offset);
  // The first offset from this one on that is not in a hole.
  uint64_t skip_hole(uint64_t offset) const;

  // Where the file has been moved to, if the system knows.
  std::optional<std::string> current_path() const;
  const Fd& fd() const { return fd_; }

 private:
  struct Inflater;

  size_t read_stored(uint64_t offset, char* out, size_t size) const;
  size_t inflate(char* out, size_t size);

  Fd fd_;
  std::string path_;
  Stamp stamp_;
  bool is_recognised_ = false;
  std::unique_ptr<Inflater> inflater_;
};

}  // namespace rollway
