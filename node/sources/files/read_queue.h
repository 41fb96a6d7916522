#pragma once

#include <deque>
#include <functional>
#include <set>

#include "node/runtime/source.h"
#include "node/sources/files/deadline_timer.h"
#include "node/sources/files/positions/source_files.h"

namespace rollway::sources::files {

// Decides which of a source's files is read next. Files take turns while the channels have room.
class ReadQueue {
 public:
  // Reads at most one batch of a file, and returns the number of bytes. It never runs from inside a call.
  using TakeTurn = std::function<size_t(TrackedFile& file)>;

  ReadQueue(Loop& loop, SourcePort& port, TakeTurn take_turn)
      : loop_(loop), port_(port), take_turn_(std::move(take_turn)) {}

  // A file is queued at most once, and has at most one wake-up: the earliest.
  void push(TrackedFile& file, bool to_front = false);
  void push_at(TrackedFile& file, Instant time);
  // Puts the files that have started first, and otherwise follows `is_before`.
  void sort(const std::function<bool(const TrackedFile&, const TrackedFile&)>& is_before);
  void resume();

  // To bound memory, only one archive with a large decompressor is read at a time. If the file has to wait
  // for that, this returns true, and a later wake_next_archive() queues it.
  bool waits_for_decompressor(TrackedFile& file);
  void wake_next_archive();

  // Call it before SourceFiles::sweep().
  void remove_forgotten();
  void clear();
  bool empty() const { return files_.empty() && wakeups_.empty() && waiting_archives_.empty(); }

  Instant not_before;  // no turn starts earlier; for `rate_limit`

 private:
  void step();
  void wake_due_files();

  Loop& loop_;
  SourcePort& port_;
  const TakeTurn take_turn_;
  std::deque<TrackedFile*> files_;
  std::set<std::pair<Instant, TrackedFile*>> wakeups_;
  TrackedFile* current_archive_ = nullptr;
  std::deque<TrackedFile*> waiting_archives_;
  DeferredCall next_step_{loop_, [this] { step(); }};
  DeadlineTimer rate_timer_{loop_, [this] { step(); }};
  DeadlineTimer wakeup_timer_{loop_, [this] { wake_due_files(); }};
};

}  // namespace rollway::sources::files
