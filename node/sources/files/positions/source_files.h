#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "node/sources/files/reading/fingerprint.h"
#include "shared/deserializers/reader.h"

namespace rollway::sources::files {

// Becomes true when a batch is safe.
using AckFlag = std::shared_ptr<bool>;

// Zero bytes that reading has passed, and that may still be filled in.
struct Gap {
  uint64_t from = 0;
  uint64_t to = 0;
  // How far it was found filled and was read. `from` follows once all of `receipts` are true.
  uint64_t read_to = 0;
  std::vector<AckFlag> acks;
};

// The copy of a deleted file. See DeletedFiles.
struct SavedCopy {
  explicit SavedCopy(uint64_t name) : number(name) {}

  uint64_t number;
  uint64_t size = 0;
  bool is_writing = false;
  Instant retry_at;
};

// Why a known file is not read. The numbers are saved.
enum class Skip : uint8_t {
  kNone = 0,
  kOldRotation = 1,  // from before its path was followed
  kOldArchive = 2,   // the source starts at its end, so only what is appended counts
  kOwnOutput = 3,    // a sink writes the source's own events to it
};

// What was seen to happen to a file's path.
enum class PathChange : uint8_t {
  kUnknown,
  kRemoved,   // deleted or truncated, so that whatever is there next is new
  kReplaced,  // another file was renamed over it
};

// What is saved of one file. Truncation makes a new file, and a rename or a copy only moves one.
// Times are nanoseconds since 1970. schemas/positions.md has the format.
struct Position {
  uint64_t number = 0;    // unique on the node
  uint64_t origin = 0;    // for its batches
  std::string glob_path;  // the path by which the topology reached it; its rotations share this
  std::string live_path;  // where that led
  std::string path;       // where the file was last seen
  FileStat stat;
  uint64_t length = 0;  // of its content
  Fingerprint fingerprint;
  deserializers::Checkpoint committed;
  uint64_t generation = 0;     // 0 until it is rotated away; then higher is younger
  int64_t followed_since = 0;  // older rotations of the label are none of our business
  int64_t first_seen = 0;      // when it was first seen with content
  int64_t missing_since = 0;   // 0 while it is at `path`
  std::vector<Gap> gaps;
  std::shared_ptr<SavedCopy> copy;
  Skip skip = Skip::kNone;
  bool has_vanished = false;  // it went while nobody looked, and nothing was found of it
};

// A position and the batches in flight past it. It belongs to the node, so that a source that replaces
// another goes on from `emitted`, while the old one's acknowledgements still move `committed`.
struct TrackedFile : Position {
  struct Flight {
    deserializers::Checkpoint checkpoint;
    AckFlag ack;
  };

  // An older file whose unfinished record this one's reader has taken over, and its bookmark past that.
  struct CarriedRecord {
    TrackedFile* file;
    deserializers::Checkpoint checkpoint;
  };

  // The bytes before `end` have been waiting for something.
  struct Wait {
    Instant since;
    uint64_t end = 0;
  };

  // What lasts only as long as the source that follows it.
  struct Run {
    std::unique_ptr<deserializers::Reader> reader;
    std::string own_glob_path;  // a matching path other than the label
    std::string continues_in;   // the archive or copy in which it will go on once it is closed
    std::string trouble;
    TrackedFile* older = nullptr;
    TrackedFile* younger = nullptr;
    std::vector<CarriedRecord> carried_from;
    std::optional<Instant> due;
    Instant last_growth;
    Instant not_before;
    uint64_t awaited_save = 0;
    uint64_t output_version = 0;  // as last judged; see OutputFiles
    std::optional<Wait> ack_wait;
    std::optional<Wait> gap_wait;
    std::optional<Instant> rewritten_at;  // when it was written to and yet stayed the same
    bool is_inactive = false;             // the source's paths no longer match it
    bool is_held = false;                 // an older rotation may not have been found yet
    uint8_t awaited_scans = 0;
    bool awaits_scan = false;
    bool is_queued = false;
    bool is_stalled = false;  // reading is in vain until it changes
    bool is_damaged = false;  // and that is the fault of its content
    bool is_carried_over = false;
    bool was_written = false;  // since it was last looked at
    bool is_checked = false;   // since it last changed
    bool awaits_decompressor = false;
  };

  // Looks at the file that is open in `content`. False if that is no longer this file.
  bool refresh();
  // Takes the stamp and length of `seen`, which is known to be this file.
  void update_from(OpenFile& seen, const Fingerprint& seen_fingerprint);
  // Keeps it open, or with null closes it.
  void set_handle(std::shared_ptr<OpenFile> opened);
  // It is not where it was. What is still open of it stays so.
  void mark_missing();

  // Reading has come to `bookmark`, which counts once `receipt` and all before it are true. No receipt
  // means that no event was made.
  void advance(const deserializers::Checkpoint& checkpoint, AckFlag ack);
  // Commits the flights that have landed, up to the first that has not.
  void commit_acknowledged();

  uint64_t read_offset() const {
    return run.reader ? std::max(run.reader->next_offset(), emitted.offset) : emitted.offset;
  }
  uint64_t lag() const { return skip != Skip::kNone ? 0 : length - std::min(length, read_offset()); }
  bool is_reachable() const { return missing_since == 0 || handle || (copy && copy->size > 0); }
  // Whether all of it is safe, as of the last settle().
  bool is_acknowledged() const;
  // Whether it ends in zeros, which can become text with no sign of a change.
  bool is_padded() const;
  bool has_unread() const;
  bool holds_records() const { return run.reader && run.reader->has_pending(); }
  // Where it, or what was made of it, is or last was on disk.
  const std::string& rotated_path() const { return run.continues_in.empty() ? path : run.continues_in; }
  const std::string& shown_path() const { return run.own_glob_path.empty() ? glob_path : run.own_glob_path; }

  deserializers::Checkpoint emitted;
  std::vector<Flight> in_flight;
  std::shared_ptr<OpenFile> handle;  // null while it is closed
  bool is_unsaved = true;
  bool is_forgotten = false;
  bool is_inherited = false;     // another source has inherited it
  bool reads_copy = false;       // `content` is that of `copy`
  bool is_order_unsure = false;  // an older generation may still be found
  bool may_have_grown = false;   // while nobody looked
  bool is_stable = false;        // a scan found it unchanged well after its last write
  bool is_final = false;         // it was deleted and has no writer, so `length` is all that it ever had
  PathChange path_change = PathChange::kUnknown;
  Run run;
};

// The files of one source of one topology.
struct SourceFiles {
  struct Loss {
    std::string path;
    uint64_t bytes = 0;
  };

  // The file stays in memory until sweep().
  void forget(TrackedFile& file);
  void sweep();
  // Counts and logs bytes that were in a file and will never be read.
  void record_loss(const std::string& path, uint64_t bytes);
  // Counts and logs a file that is gone, perhaps with lines that were never seen.
  void record_vanished(TrackedFile& file);

  std::string topology;
  std::string name;
  // The globs that it has followed since that time. None before its first run.
  std::vector<std::string> patterns;
  int64_t since = 0;
  // When a scan last knew all that there was. It is saved whenever something else is.
  int64_t scanned = 0;
  std::vector<std::unique_ptr<TrackedFile>> files;

  // Whether the running source wants a label. Null while none runs.
  std::function<bool(const std::string& glob_path)> follows;
  uint64_t lost_bytes = 0;
  uint64_t vanished_files = 0;
  std::vector<Loss> losses;  // the latest few

  bool is_unsaved = false;
  std::vector<uint64_t> forgotten;  // since the last save
};

// What happened to a file that has vanished, and what to do.
std::string describe_vanished(const TrackedFile& file);

}  // namespace rollway::sources::files
