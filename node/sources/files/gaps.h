#pragma once

#include <cstdint>
#include <memory>
#include <string_view>

#include "node/sources/files/positions/source_files.h"
#include "shared/deserializers/reader_factory.h"

// A gap is a run of zero bytes with text after it. The writer may still fill it in, so reading waits there
// for a few seconds to keep the order. Then reading continues, and the gap is saved with the file's position.
// If the gap is filled later, its lines are read then.
namespace rollway::sources::files {

// What to do with bytes that were just read.
struct GapPlan {
  size_t usable = 0;       // how many of them to give to the reader
  uint64_t skipped = 0;    // or else how many zeros to pass over
  bool must_wait = false;  // or else to try again soon
};

// `bytes` lie at `offset` of an open plain text file. With `is_once` it never waits. Throws Error.
GapPlan plan_around_gaps(TrackedFile& file, std::string_view bytes, uint64_t offset, bool is_once);

struct FilledGap {
  std::unique_ptr<Batch> batch;  // null if no gap has new lines
  AckFlag ack;                   // to be set when the batch is safe
  bool is_busy = false;          // there may be more to do
};

// Reads at most one batch from the noted gaps of an open file. Throws Error.
FilledGap read_filled_gap(TrackedFile& file, deserializers::ReaderFactory& readers);

}  // namespace rollway::sources::files
