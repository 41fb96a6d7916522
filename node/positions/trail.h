#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "node/positions/fingerprint.h"
#include "shared/reading/reader.h"

namespace rollway {

// What is saved of one file. Truncation makes a new file, and a rename or a copy only moves one.
// Times are nanoseconds since 1970. schemas/positions.md has the format.
struct Position {
  uint64_t number = 0;  // unique on the node
  uint64_t origin = 0;  // for its batches
  std::string label;    // the path by which the topology reached it; its rotations share this
  std::string home;     // where that led
  std::string path;     // where the file was last seen
  Stamp stamp;
  uint64_t length = 0;  // of its content
  Fingerprint print;
  Bookmark committed;
  uint64_t generation = 0;     // 0 until it is rotated away; then higher is younger
  int64_t followed_since = 0;  // older rotations of the label are none of our business
  int64_t born = 0;            // when it was first seen with content
  int64_t missing_since = 0;   // 0 while it is at `path`
};

// Becomes true when a batch is safe.
using Receipt = std::shared_ptr<bool>;

// A position and the batches in flight past it. It belongs to the node, so that a source that replaces
// another goes on from `emitted`, while the old one's acknowledgements still move `committed`.
struct TrackedFile : Position {
  struct Flight {
    Bookmark bookmark;
    Receipt receipt;
  };

  // An older file whose unfinished record this one's reader has taken over, and its bookmark past that.
  struct Donor {
    TrackedFile* file;
    Bookmark bookmark;
  };

  // What lasts only as long as the source that follows it.
  struct Run {
    std::unique_ptr<Reader> reader;
    std::string shown;  // a matching path other than the label
    std::string trouble;
    TrackedFile* elder = nullptr;
    TrackedFile* younger = nullptr;
    std::vector<Donor> donors;
    std::optional<Instant> due;
    Instant last_growth;
    Instant not_before;
    uint64_t awaited_save = 0;
    bool is_dormant = false;  // the source's paths no longer match it
    bool is_held = false;     // an older rotation may not have been found yet
    bool has_awaited_scan = false;
    bool is_queued = false;
    bool is_stalled = false;  // reading is in vain until it changes
    bool is_damaged = false;  // and that is the fault of its content
    bool is_donor = false;
  };

  // Looks at the file that is open in `content`. False if that is no longer this file.
  bool refresh();
  // Takes the stamp and length of `seen`, which is known to be this file.
  void absorb(const Content& seen, const Fingerprint& seen_print);
  // It is not where it was. What is still open of it stays so.
  void mark_missing();

  // Reading has come to `bookmark`, which counts once `receipt` and all before it are true. No receipt
  // means that no event was made.
  void advance(const Bookmark& bookmark, Receipt receipt);
  // Commits the flights that have landed, up to the first that has not.
  void settle();

  uint64_t read_offset() const {
    return run.reader ? std::max(run.reader->wanted(), emitted.offset) : emitted.offset;
  }
  uint64_t lag() const { return length - std::min(length, read_offset()); }
  bool is_reachable() const { return missing_since == 0 || content; }
  bool has_unread() const;
  bool holds_records() const { return run.reader && run.reader->holds(); }
  const std::string& shown_path() const { return run.shown.empty() ? label : run.shown; }

  Bookmark emitted;
  std::vector<Flight> flights;
  std::shared_ptr<Content> content;  // null while it is closed
  bool is_unsaved = true;
  bool is_forgotten = false;
  bool is_passed_on = false;  // another source has inherited it
  Run run;
};

// The files of one source of one topology.
struct Trail {
  struct Loss {
    std::string path;
    uint64_t bytes = 0;
  };

  // The file stays in memory until sweep().
  void forget(TrackedFile& file);
  void sweep();
  // Counts and logs bytes that were in a file and will never be read.
  void record_loss(const std::string& path, uint64_t bytes);

  std::string topology;
  std::string source;
  // The globs that it has followed since that time. None before its first run.
  std::vector<std::string> patterns;
  int64_t since = 0;
  std::vector<std::unique_ptr<TrackedFile>> files;

  // Whether the running source wants a label. Null while none runs.
  std::function<bool(const std::string& label)> follows;
  uint64_t lost_bytes = 0;
  std::vector<Loss> losses;  // the latest few

  bool is_unsaved = false;
  std::vector<uint64_t> forgotten;  // since the last save
};

}  // namespace rollway
