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
  ROLLWAY_RECORD((sequence, offset), ())
};

struct LoggedBatch {
  BatchPtr batch;
  std::string metadata;
  LogPosition position;  // filled in by read()
};

// Bytes of a segment that cannot be read, and the number of events that were lost there.
struct DamagedRange {
  std::string file;
  uint64_t offset = 0;
  uint64_t bytes = 0;
  uint64_t events = 0;
  ROLLWAY_RECORD((file, offset, bytes, events), ())
};

struct ReadResult {
  std::vector<LoggedBatch> batches;
  std::vector<DamagedRange> damage;
  uint64_t lost = 0;  // the events in `damage`
  LogPosition next;
};

// A durable queue of batches in one folder, as schemas/segments.md specifies it.
//
// Batches are durable when append() returns. Since events are numbered, opening reads only the last
// segment, and a gap in the numbers tells exactly how many events were lost to damage. It holds no descriptor
// between calls, and creates nothing before the first append.
//
// Every call blocks and may throw Error, after which the log is still usable. One thread at a time.
class SegmentLog {
 public:
  // Truncates a write that a crash left unfinished. A log in a newer format is refused and left untouched.
  SegmentLog(std::shared_ptr<Disk> disk, std::string folder);

  // The first event that is not released, and the next to be appended.
  uint64_t begin() const { return begin_; }
  uint64_t end() const { return end_; }
  // The size of all its segments.
  uint64_t bytes() const { return bytes_; }

  // Appends all or none, with one sync, to a new segment if the last has reached `segment_size`.
  // Returns the position of each batch, and then the position after them.
  std::vector<LogPosition> append(const std::vector<LoggedBatch>& batches, wire::Compression compression,
                                  uint64_t segment_size);

  // Reads on from `from` until the batches take `budget` bytes of memory. It changes nothing.
  ReadResult read(LogPosition from, size_t budget) const;
  // Logs each loss, and copies the damaged bytes to a file of their own if the disk has room.
  void quarantine(const ReadResult& result);
  ReadResult read_and_quarantine(LogPosition from, size_t budget);

  // Syncs the cursor at `sequence`, and removes the segments that lie wholly before it.
  void release(uint64_t sequence);
  // Removes the folder, if it holds neither events nor quarantined bytes.
  void remove_if_empty();

  // Moves the cursor to `sequence` without a sync, which is enough to survive `kill -9`.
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
  std::map<uint64_t, uint64_t> segments_;  // the size of each, by its first sequence number
  uint64_t begin_ = 0;
  uint64_t end_ = 0;
  uint64_t bytes_ = 0;
  // False after a restart or a failed write: the last segment may end in garbage, so a new one is started.
  bool can_extend_ = false;
};

}  // namespace rollway::storage
