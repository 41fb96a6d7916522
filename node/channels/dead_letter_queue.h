#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "node/channels/dead_letters.h"
#include "node/storage/async_log.h"
#include "node/storage/disk_retry.h"

namespace rollway::channels {

// What all the letters of a shelf have in common.
struct QueueLabel {
  LetterOrigin origin;
  std::string reason;
  std::string awaits;

  // The label is in the note of every record, beside "detail" and "time".
  static QueueLabel from_json(const Json& metadata);
  Json to_json() const;
  std::string folder_name() const;
};

// The dead letters with one label, oldest first, in a log of their own.
// Its callbacks never run from inside a call to it.
class DeadLetterQueue {
 public:
  // How many events were replayed or discarded, and what kept the others from it.
  using Done = std::function<void(uint64_t events, const std::optional<Error>& failure)>;
  // Called when it has less on disk or less to do, with the events just lost to damage.
  using OnChange = std::function<void(uint64_t lost)>;

  // Without a label, it takes that of its oldest intact letter, or sets all aside if there is none.
  DeadLetterQueue(Node& node, const std::string& folder, const QueueLabel* label, OnChange on_change);

  void put(BatchPtr batch, const std::string& detail, Callback on_safe);

  // These cover the letters that are synced by now. Each ends the one that is under way, if any, since a
  // replay may wait for its destination for ever.
  void replay(Done done);
  void discard(Done done);
  bool is_clearing() const { return on_cleared_ != nullptr; }
  // Whether the batch seems to be part of one that is being replayed, and so is still counted here.
  bool is_replaying(const Batch& batch) const;
  void set_replayer(DeadLetters::Replayer replayer) { replayer_ = std::move(replayer); }

  const QueueLabel& label() const { return label_; }
  uint64_t events() const { return log_.end() - log_.begin(); }
  // What it takes on disk once all that was put is written.
  uint64_t bytes() const;
  bool has_unwritten() const { return !unwritten_.empty(); }
  bool is_unused() const { return events() == 0 && unwritten_.empty() && !is_clearing(); }
  const storage::DiskRetry& writing() const { return writing_; }
  storage::AsyncLog& log() { return log_; }

 private:
  struct Unwritten {
    storage::LoggedBatch logged;
    Callback on_safe;
    size_t bytes = 0;
  };

  void find_label(storage::SegmentLog& log);
  void write();
  void begin_clearing(Done done);
  void replay_more();
  void offer();
  void count_safe();
  void release(uint64_t sequence, Callback then);
  void finish(const std::optional<Error>& failure);

  Node& node_;
  OnChange on_change_;
  storage::AsyncLog log_;
  QueueLabel label_;
  DeadLetters::Replayer replayer_;

  std::vector<Unwritten> unwritten_;
  uint64_t unwritten_bytes_ = 0;
  bool is_writing_ = false;
  storage::DiskRetry writing_;

  // A replay reads a part, offers its batches, and releases them together once all are safe.
  Done on_cleared_;
  uint64_t clear_end_ = 0;
  uint64_t cleared_ = 0;
  storage::ReadResult part_;
  size_t unsafe_ = 0;
  std::optional<Error> refusal_;
  std::optional<Lifetime> clearing_;
};

}  // namespace rollway::channels
