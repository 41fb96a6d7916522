#pragma once

#include <map>
#include <unordered_map>

#include "node/sinks/objects/partitioner.h"
#include "node/sinks/objects/staging_files.h"
#include "shared/status/status.h"

namespace rollway::sinks::objects {

// Sorts a sink's events into objects on disk, and decides when each is complete, or "sealed". Events are safe
// when append() returns. Calls block and throw Error. One thread at a time may use it.
//
// Its memory is an entry for each object, and 16 bytes for each chunk. Objects are sealed early, oldest
// first, when the open ones take half of the limits on those, or half of `buffer`. The other half is for
// objects that await their upload.
class ObjectTable {
 public:
  static constexpr size_t kMaxObjects = 20'000;
  static constexpr size_t kMaxChunks = 500'000;

  // What follows from the sink's options.
  struct Rules {
    catalog::ObjectOptions options;
    Partitioner partitioner;
  };

  struct Sealed {
    std::shared_ptr<const StagedObject> object;
    uint32_t uploaded = 0;  // of its first events, by an earlier run
  };

  struct Summary {
    std::vector<Sealed> sealed;  // since the last summary, oldest first
    status::Staged staged;
    bool is_full = false;
    std::optional<Millis> next_seal;  // how long until seal_due() has work
  };

  using Rejections = std::vector<std::pair<size_t, RejectionCause>>;  // by index

  ObjectTable(std::shared_ptr<storage::Disk> disk, std::string folder, std::string node_id);

  // Finds what an earlier run left, and seals it. Call it first, until it succeeds.
  void open();
  // Stages all of the events or, if it throws, none. Returns those of each batch that have no partition.
  std::vector<Rejections> append(std::span<const BatchPtr> batches, const Rules& rules);
  void seal_due(const Rules& rules);
  void seal_all();
  // Each object's first events are uploaded, up to that number. It frees what is no longer needed.
  void note_uploaded(const std::vector<std::pair<std::string, uint32_t>>& progress, const Rules& rules);

  Summary take_summary(const Rules& rules);

 private:
  struct Entry {
    std::shared_ptr<StagedObject> object;
    uint32_t uploaded = 0;
  };

  Rejections add_batch(const BatchPtr& batch, const Rules& rules);
  void add_events(const BatchPtr& batch, const std::string& partition, std::span<const size_t> indices,
                  std::span<const std::string_view> lines, const Rules& rules);
  uint64_t open_object(const std::string& partition, const Rules& rules);
  std::string new_stem(int64_t time);
  void seal(uint64_t number);
  void undo_append(const Chunk& first_lost);
  void forget(uint64_t number);

  StagingFiles files_;
  const std::string node_id_;
  uint64_t next_number_ = 0;
  std::map<uint64_t, Entry> entries_;  // in the order of their first chunks
  std::unordered_map<std::string_view, uint64_t> by_stem_;
  std::map<uint64_t, Instant> open_;  // when each was opened
  std::unordered_map<std::string_view, uint64_t> open_by_partition_;
  std::vector<uint64_t> newly_sealed_;
  size_t chunks_ = 0;
  size_t open_chunks_ = 0;
  int64_t events_ = 0;
};

}  // namespace rollway::sinks::objects
