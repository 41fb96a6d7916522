#pragma once

#include <optional>
#include <string>

#include "node/runtime/node.h"

namespace rollway::pipeline {

// Tells since when a source's events may have waited to be read, because the node was down or a channel was
// full. A step that limits a rate must not take the burst that follows for a flood.
class ReadingDelay {
 public:
  // The source has caught up once it has neither waited nor read in bulk for this long.
  static constexpr Millis kCaughtUpTime = 5s;

  ReadingDelay(Node& node, const std::string& topology, const std::string& source);

  // For a source that will read again what an earlier run left. It reads a small file, the first time only.
  void resume_from_disk();
  void note_blocked();
  void note_batch(size_t bytes);
  // All batches that were received up to this time are safe.
  void note_safe(int64_t received);

  // In milliseconds since 1970.
  std::optional<int64_t> behind_since() const;

 private:
  void save(int64_t time);

  Node& node_;
  const std::string path_;
  const WorkQueue writer_{node_.io};
  std::optional<int64_t> saved_;  // set once it has resumed
  std::optional<int64_t> behind_since_;
  bool is_blocked_ = false;
  Instant busy_at_;
};

}  // namespace rollway::pipeline
