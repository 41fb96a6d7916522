#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "node/runtime/ack_queue.h"
#include "node/sources/files/reading/fingerprint.h"
#include "shared/deserializers/reader.h"
#include "shared/status/status.h"

// What the node knows of the files of one source. Times of type int64_t are nanoseconds since 1970.
//
// A file is identified by its content: a rename or a copy moves it, and a truncation makes a new one. A log's
// live file and its rotations are the log's "generations". Each is a TrackedFile.
namespace rollway::sources::files {

using Nanos = std::chrono::nanoseconds;

inline Nanos age_of(int64_t time) { return Nanos(epoch_nanos() - time); }

// A run of zero bytes that reading has passed, and that the writer may still fill in. See gaps.h.
struct Gap {
  uint64_t from = 0;
  uint64_t to = 0;
  uint64_t read_to = 0;  // how far it was filled and read; `from` moves here once all `acks` are set
  std::vector<AckFlag> acks;
};

// The copy of a deleted file in the data folder. See DeletedFiles.
struct SavedCopy {
  uint64_t number = 0;
  uint64_t size = 0;
  bool is_writing = false;
  Instant retry_at;
};

// Why a tracked file is not read. The numbers are stored.
enum class Skip : uint8_t {
  kNone = 0,
  kOldRotation = 1,  // it was rotated before the source followed its path
  kOldArchive = 2,   // the source starts at its end, so only what is appended is read
  kOwnOutput = 3,    // a sink writes the source's own events to it
};

// What was seen to happen at a file's path.
enum class PathChange : uint8_t {
  kUnknown,
  kRemoved,   // the file was deleted or truncated, so whatever is there next is a new file
  kReplaced,  // another file was renamed over it
};

// What is stored of one file. schemas/positions.md has the format.
struct Position {
  uint64_t number = 0;    // unique on the node
  uint64_t origin = 0;    // Batch::origin of its events
  std::string glob_path;  // the log's path as the glob reached it; all generations share it
  std::string live_path;  // the same, with symlinks resolved
  std::string path;       // where this generation was last seen
  FileStat stat;
  uint64_t length = 0;  // see OpenFile::length()
  Fingerprint fingerprint;
  deserializers::Checkpoint committed;  // all records before it are acknowledged
  uint64_t generation = 0;              // 0 for the live file; among rotations, higher is younger
  int64_t followed_since = 0;           // rotations from before this time are not read
  int64_t first_seen = 0;               // with content; 0 while it is empty
  int64_t missing_since = 0;            // 0 while it is at `path`
  std::vector<Gap> gaps;
  std::shared_ptr<SavedCopy> copy;
  Skip skip = Skip::kNone;
  bool has_vanished = false;  // it disappeared while it was not watched, and no rotation of it was found
};

// A position, and the batches in flight past it. The node owns it, so after a reload the new source continues
// from `emitted`, while acknowledgements of the old source's batches still advance `committed`.
struct TrackedFile : Position {
  // An older generation whose unfinished record this file's reader took over, and its checkpoint past that.
  struct CarriedRecord {
    TrackedFile* from;
    deserializers::Checkpoint checkpoint;
  };

  // The bytes before `end` have been waiting since that time.
  struct Wait {
    Instant since;
    uint64_t end = 0;
  };

  // The state that is reset when the source stops.
  struct Run {
    // Set by scans.
    TrackedFile* older = nullptr;  // the adjacent generations
    TrackedFile* younger = nullptr;
    std::string own_glob_path;  // of a rotation that matches a glob itself
    std::string continues_in;   // the archive or copy in which reading continues once the file is closed
    bool is_inactive = false;   // the source's paths no longer match it
    bool is_held = false;       // it must not start, since an older generation may not have been found yet

    // Scheduling. See ReadQueue.
    bool is_queued = false;
    bool awaits_decompressor = false;
    bool awaits_scan = false;
    uint8_t awaited_scans = 0;  // how many scans it has waited for
    uint64_t awaited_save = 0;  // see Positions::next_save()
    std::optional<Instant> due;
    Instant not_before;  // because of `file_rate_limit` or a gap
    std::optional<Wait> ack_wait;
    std::optional<Wait> gap_wait;

    // Reading.
    std::unique_ptr<deserializers::Reader> reader;
    std::vector<CarriedRecord> carried_from;
    bool is_carried_over = false;  // a younger generation's reader has its unfinished record
    bool is_stalled = false;       // reading is pointless until the file changes
    bool is_damaged = false;       // and the cause is its content
    std::optional<std::string> trouble;

    // Detecting changes.
    Instant last_growth;
    bool was_written = false;             // inotify reported a write since the last refresh
    bool is_checked = false;              // it has had a turn since it last changed
    std::optional<Instant> rewritten_at;  // when a write left its content the same
    uint64_t output_version = 0;          // as of the last is_fed_by()
  };

  // Updates the stat and length from `handle`. Returns false if that now holds another file. Throws Error.
  bool refresh();
  // Takes the stat and length of `seen`, which is known to be this file.
  void update_from(OpenFile& seen, const Fingerprint& seen_fingerprint);
  // Null closes the file.
  void set_handle(std::shared_ptr<OpenFile> opened);
  // It is no longer at `path`. An open handle stays open.
  void mark_missing();
  // Reading has reached `checkpoint`, which is committed once `ack` and all earlier flags are set. `ack` is
  // null if no event was made.
  void advance(const deserializers::Checkpoint& checkpoint, AckFlag ack);
  // Advances `committed` up to the first batch that is still in flight.
  void commit_acknowledged();

  bool is_missing() const { return missing_since != 0; }
  bool is_rotated() const { return generation != 0; }
  bool is_reachable() const { return !is_missing() || handle || (copy && copy->size > 0); }
  bool holds_original() const { return handle && !reads_copy; }
  bool holds_archive() const { return handle && handle->is_compressed(); }
  bool holds_records() const { return run.reader && run.reader->has_pending(); }
  bool has_unread() const;
  // Whether all of it is safe, as of the last commit_acknowledged().
  bool is_acknowledged() const;
  // Whether it ends in zeros, which a writer can fill in without changing its size or time.
  bool is_padded() const;
  uint64_t read_offset() const {
    return std::max(run.reader ? run.reader->next_offset() : 0, emitted.offset);
  }
  uint64_t lag() const { return skip != Skip::kNone ? 0 : length - std::min(length, read_offset()); }
  // Orders generations from the oldest. The live file's 0 wraps round to the highest rank.
  uint64_t rank() const { return generation - 1; }
  const std::string& rotated_path() const { return run.continues_in.empty() ? path : run.continues_in; }
  // For events and status.
  const std::string& shown_path() const { return run.own_glob_path.empty() ? glob_path : run.own_glob_path; }

  // Reading.
  deserializers::Checkpoint emitted;
  AckQueue<deserializers::Checkpoint> in_flight;
  std::shared_ptr<OpenFile> handle;  // null while it is closed
  bool reads_copy = false;           // `handle` is that of `copy`

  // Bookkeeping.
  bool is_unsaved = true;
  bool is_forgotten = false;
  bool is_inherited = false;  // another source continues from this position

  // What scans and inotify have shown.
  bool is_order_unsure = false;  // an older generation may still be found
  bool may_have_grown = false;   // while it was not watched
  bool is_stable = false;        // a scan found it unchanged well after its last write
  bool is_final = false;         // it is deleted and has no writer, so `length` is its final length
  PathChange path_change = PathChange::kUnknown;

  Run run;
};

struct SourceFiles {
  // The file stays in memory until sweep(), so that pointers to it stay valid.
  void forget(TrackedFile& file);
  void sweep();
  // Logs a warning under the source's name.
  void warn(std::string_view message) const;
  // Counts and logs bytes that were in a file and will never be read.
  void record_loss(const std::string& path, uint64_t bytes);

  std::string topology;
  std::string name;
  std::vector<std::string> patterns;  // empty before the source's first run
  int64_t since = 0;                  // when it began to follow these patterns
  int64_t scanned = 0;                // the last complete scan; it is saved only along with other changes
  std::vector<std::unique_ptr<TrackedFile>> files;

  // Whether the running source follows a path. Null while the source is not running.
  std::function<bool(const std::string& glob_path)> follows;
  uint64_t lost_bytes = 0;
  uint64_t vanished_files = 0;
  std::vector<status::LostBytes> losses;  // the latest few

  bool is_unsaved = false;
  std::vector<uint64_t> forgotten;  // the numbers of files, since the last save
};

}  // namespace rollway::sources::files
