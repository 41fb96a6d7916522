#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <string_view>

#include "node/runtime/output_files.h"
#include "node/sinks/file/write_intents.h"
#include "node/storage/disk.h"

namespace rollway::sinks::file {

// Keeps two sinks whose paths name the same file from writing or rolling it at once.
struct FileLocks : Resource {
  explicit FileLocks(Node& /*node*/) {}
  std::mutex& of(const std::string& path) { return locks[std::hash<std::string>()(path) % locks.size()]; }

  std::array<std::mutex, 32> locks;
};

// Appends lines to files, and renames a file to NAME.TIME when it is due.
//
// A file is opened for each append, so it may be moved or deleted at any time, and any number of paths cost
// no descriptors. Every call blocks and throws Error; any thread may call.
class RollingFiles {
 public:
  // A file sink's normalised options.
  RollingFiles(Node& node, const Json& options);

  // Appends and syncs as many of the lines as fit before the next roll, at least one, and returns how many.
  // If it fails, none of them is left in the file, unless another program has appended since.
  // `origins` are those of the lines' batches.
  size_t append(const std::string& path, std::span<const std::string_view> lines,
                std::span<const uint64_t> origins);

  // Finishes the lines that a crash cut short, in any file.
  void recover() { intents_.recover(); }

  // Rolls the files written to whose interval has ended.
  void roll_idle();

 private:
  struct OpenFile {
    storage::DiskFile file;
    FileStat stat;
  };

  OpenFile open(const std::string& path) const;
  bool is_overdue(const OpenFile& opened);
  void roll(const std::string& path);
  void remove_oldest(const std::string& path) const;
  // The last write of an append that was tried.
  struct Chunk {
    uint64_t offset = 0;
    std::string bytes;
  };

  size_t write(const OpenFile& opened, std::span<const std::string_view> lines, Chunk& chunk) const;

  const Permissions& permissions_;
  std::shared_ptr<storage::Disk> disk_;
  FileLocks& locks_;
  WriteIntents& intents_;
  OutputFiles& outputs_;
  uint64_t roll_size_;
  int64_t roll_interval_;
  size_t keep_;

  std::mutex mutex_;
  std::map<std::string, int64_t> intervals_;  // the one in which each file was begun
  int64_t last_roll_ = 0;
};

}  // namespace rollway::sinks::file
