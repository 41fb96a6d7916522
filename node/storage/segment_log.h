#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "node/storage/disk.h"
#include "shared/event/batch.h"
#include "shared/wire/batch_encoding.h"

namespace rollway::storage {

// Where a batch starts in a log. Events are numbered in order of arrival.
struct LogPosition {
  uint64_t sequence = 0;
  uint64_t offset = 0;  // in its segment; 0 makes a reader search
};

struct LoggedBatch {
  BatchPtr batch;
  std::string metadata;
  LogPosition position;  // filled in by read()
};

// Events that should be in a log and are not, and the bytes that stand in their place.
struct DamagedRange {
  std::string path;
  uint64_t offset = 0;
  uint64_t size = 0;
  uint64_t events = 0;
};

struct ReadResult {
  std::vector<LoggedBatch> batches;
  std::vector<DamagedRange> damage;
  LogPosition next;

  uint64_t lost() const;
};

// A durable queue of batches in one folder, as schemas/segments.md specifies it.
//
// Batches are durable when append() returns. Since events are numbered, opening reads only the last
// segment, and a gap in the numbers tells exactly how many events damage has cost. It holds no descriptor
// between calls, and creates nothing before the first append.
//
// Every call blocks and may throw Error, after which the log is still usable. One thread at a time.
class SegmentLog {
 public:
  // Cuts off a write that a crash tore. A log in a newer format is refused and left untouched.
  SegmentLog(std::shared_ptr<Disk> disk, std::string folder);

  // The first event that is not released, and the next to be appended.
  uint64_t begin() const { return begin_; }
  uint64_t end() const { return end_; }
  // The size of all its segments.
  uint64_t bytes() const { return bytes_; }

  // Appends all or none, with one sync, to a new segment if the last has reached `segment_size`.
  // Returns the place of each batch, and then the place after them.
  std::vector<LogPosition> append(const std::vector<LoggedBatch>& batches, wire::Compression compression,
                                  uint64_t segment_size);

  // Reads on from `from` until the batches take `budget` bytes of memory. It changes nothing.
  ReadResult read(LogPosition from, size_t budget) const;
  // Logs the loss, and keeps a copy of the bytes if the disk has room.
  void quarantine(const DamagedRange& damage);

  // Saves that all before `sequence` is done with, and removes the segments that hold nothing else.
  void release(uint64_t sequence);
  // Removes the folder, if it holds neither events nor anything set aside.
  void remove_if_empty();

  // Notes in the cursor, without a sync, that all before `sequence` is done with. That survives `kill -9`.
  // `end` is a value of end(). It may run during any call on that folder's log except tidy().
  static void write_progress(Disk& disk, const std::string& folder, uint64_t sequence, uint64_t end);

  static bool has_segments(const std::string& folder);

 private:
  void load_cursor();
  void save_cursor();
  void recover_last_segment();
  void start_segment();
  void undo_append();
  void remove_segment(uint64_t first);
  void read_segment(ReadResult& result, int64_t& budget) const;
  std::string save_damaged_bytes(const DamagedRange& damage);
  std::string segment_path(uint64_t first) const;

  std::shared_ptr<Disk> disk_;
  std::string folder_;
  std::map<uint64_t, uint64_t> segments_;  // from the first event of each to its size
  uint64_t begin_ = 0;
  uint64_t end_ = 0;
  uint64_t bytes_ = 0;
  // False for a segment from before a restart or a failure, whose end is never trusted with more.
  bool can_extend_ = false;
};

}  // namespace rollway::storage
