#pragma once

#include <functional>
#include <map>
#include <memory>

#include "node/sinks/objects/staged_object.h"
#include "node/storage/disk.h"
#include "node/storage/record.h"

namespace rollway::sinks::objects {

// The numbered segment files in one sink's folder. All objects share them, so one sync serves any number of
// partitions. Calls block and throw Error. One thread at a time may use it.
class StagingFiles {
 public:
  StagingFiles(std::shared_ptr<storage::Disk> disk, std::string folder)
      : disk_(std::move(disk)), folder_(std::move(folder)) {}

  const std::string& folder() const { return folder_; }
  // On disk, in this segment and the later ones.
  uint64_t bytes_from(uint32_t segment) const;

  // Visits the intact records that an earlier run left, in their order. New records go into a new segment.
  void open(const std::function<void(uint32_t segment, const storage::Record& record)>& visit);

  // Starts a write, in a new segment if the last one has reached `segment_size`. It touches no file.
  // Returns the place of its first record.
  Chunk begin(uint64_t segment_size);
  // Adds a record to the write, and returns its place. `batch` is null for a mark.
  Chunk add(const StagedRecord& record, const Batch* batch);
  // If it fails, the write's records count as never written.
  void commit(bool syncs);

  // Removes the segments before this one, or with nullopt all of them and the folder.
  void remove_before(std::optional<uint32_t> segment);

 private:
  const std::shared_ptr<storage::Disk> disk_;
  const std::string folder_;
  std::map<uint32_t, uint64_t> sizes_;  // by segment
  uint32_t current_ = 0;
  std::optional<storage::DiskFile> file_;  // of the current segment, once it exists
  std::string buffer_;
};

}  // namespace rollway::sinks::objects
