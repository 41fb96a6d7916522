#pragma once

#include <map>
#include <span>
#include <unordered_map>

#include "node/runtime/output_files.h"
#include "node/sinks/file/file_locks.h"
#include "node/sinks/file/write_intents.h"
#include "node/storage/disk.h"
#include "shared/catalog/sinks/file.h"

namespace rollway::sinks::file {

// Appends lines to files, and renames a file to NAME.TIME when it is due. With compression, each write is one
// member: see members.h.
//
// A file is opened for each append, so it may be moved or deleted at any time, and no descriptor stays open.
// Every call blocks and throws Error. One thread at a time may call it.
class RollingFiles {
 public:
  RollingFiles(Node& node, catalog::sinks::FileOptions options);

  const catalog::sinks::FileOptions& options() const { return options_; }

  // Appends and syncs as many of the lines as fit before the next roll, at least one, and returns how many.
  // If it fails, none of them is left in the file, unless another program has appended since.
  // `origins` are those of the lines' batches.
  size_t append(const std::string& path, std::span<const std::string_view> lines,
                std::span<const uint64_t> origins);

  // Rolls the files whose interval has ended, among those that it has written to. Only with `roll_interval`.
  void roll_idle();

 private:
  struct OpenFile {
    storage::DiskFile file;
    FileStat stat;
    bool ends_in_newline = true;
  };
  // The bytes of one write() call.
  struct Chunk {
    uint64_t offset = 0;
    std::string bytes;
  };

  OpenFile open(const std::string& path) const;
  void roll_and_reopen(OpenFile& opened);
  void make_appendable(OpenFile& opened);
  void move_damaged_end(OpenFile& opened, uint64_t offset) const;
  size_t write_and_sync(const OpenFile& opened, std::span<const std::string_view> lines,
                        std::span<const uint64_t> origins);
  size_t write(const OpenFile& opened, std::span<const std::string_view> lines, Chunk& chunk) const;
  uint64_t roll_size() const { return options_.roll_size.value_or(INT64_MAX); }
  bool track_interval(const OpenFile& opened);
  void roll(const std::string& path);
  std::string rename_as_rolled(const std::string& path, std::string_view suffix);
  void remove_oldest(const std::string& path) const;

  const Permissions& permissions_;
  std::shared_ptr<storage::Disk> disk_;
  FileLocks& locks_;
  WriteIntents& intents_;
  OutputFiles& outputs_;
  const catalog::sinks::FileOptions options_;
  const compression::Format format_;

  // By inode: compressed files as the last write left them. One that differs is checked before the next.
  std::unordered_map<uint64_t, FileStat> written_;
  std::map<std::string, int64_t> intervals_;  // by path: the roll interval in which the file was started
  int64_t last_roll_ = 0;
};

}  // namespace rollway::sinks::file
