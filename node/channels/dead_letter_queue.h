#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "node/channels/dead_letters.h"
#include "node/storage/async_log.h"
#include "node/storage/disk_retry.h"

namespace rollway::channels {

// The metadata of a stored batch of dead letters. Without `detail` and `time` it is the label of a queue:
// what all its dead letters have in common. A queue's folder is named by a hash of its label's JSON, so the
// order of the keys must not change.
struct DeadLetterLabel {
  std::string topology;
  std::string channel;
  std::string source;
  std::string reason;
  std::string awaits;
  std::optional<std::string> detail;
  std::optional<int64_t> time;
  ROLLWAY_RECORD((topology), (channel, source, reason, awaits, detail, time))

  std::string folder_name() const;
};

// The dead letters with one label, oldest first, in a log of their own.
// Its callbacks never run from inside a call to it.
class DeadLetterQueue {
 public:
  // How many events were replayed or discarded, and why the others were not.
  using Done = std::function<void(uint64_t events, const std::optional<Error>& failure)>;
  // Called when it has less on disk or less to do, with the events just lost to damage.
  using OnChange = std::function<void(uint64_t lost)>;

  // Without a label, it takes that of its oldest intact batch, or quarantines everything if there is none.
  // `replayer` must outlive it.
  DeadLetterQueue(Node& node, const std::string& folder, const DeadLetterLabel* label,
                  const DeadLetters::Replayer& replayer, OnChange on_change);

  void put(BatchPtr batch, const std::string& detail, Callback on_safe);

  // These operations cover the dead letters that are synced by now. Each cancels the one that is under way,
  // if any, since a replay may wait for its destination for ever.
  void replay(Done done);
  void discard(Done done);
  bool has_operation() const { return on_done_ != nullptr; }
  // Whether the batch seems to be part of one that is being replayed, and so is still counted here.
  bool is_replaying(const Batch& batch) const;

  const DeadLetterLabel& label() const { return label_; }
  uint64_t events() const { return log_.end() - log_.begin(); }
  // Its size on disk once every batch is written.
  uint64_t bytes() const;
  bool has_unwritten() const { return !unwritten_.empty(); }
  bool is_unused() const { return events() == 0 && unwritten_.empty() && !has_operation(); }
  const storage::DiskRetry& write_retry() const { return write_retry_; }
  storage::AsyncLog& log() { return log_; }

 private:
  struct Unwritten {
    storage::LoggedBatch logged;
    Callback on_safe;
    size_t bytes = 0;
  };

  void load_label(storage::SegmentLog& log);
  void write();
  void start_operation(Done done);
  void read_chunk();
  void replay_chunk();
  void acknowledge();
  void release(uint64_t sequence, Callback then);
  void finish(const std::optional<Error>& failure);

  Node& node_;
  const DeadLetters::Replayer& replayer_;
  OnChange on_change_;
  storage::AsyncLog log_;
  DeadLetterLabel label_;

  std::vector<Unwritten> unwritten_;
  uint64_t unwritten_bytes_ = 0;
  bool is_writing_ = false;
  storage::DiskRetry write_retry_{node_.loop, "dead letters"};

  Done on_done_;
  uint64_t done_events_ = 0;
  std::optional<Lifetime> operation_;  // guards the callbacks of the current replay or discard
  // A replay reads a chunk, passes its batches to the replayer, and releases them once all are acknowledged.
  storage::ReadResult chunk_;
  size_t unacknowledged_ = 0;
  uint64_t replay_end_ = 0;
  std::optional<Error> replay_failure_;
};

}  // namespace rollway::channels
