#pragma once

#include <cstdint>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "node/runtime/checkpoint_timer.h"
#include "node/runtime/event_counters.h"
#include "node/runtime/sink.h"
#include "node/storage/async_log.h"
#include "node/storage/disk_retry.h"

namespace rollway::channels {

// Tells a stop whether a batch's source would give it again, where that is not certain.
struct SourceCopy {
  // The source never kept one, or has been acknowledged already. Only the channels have the events.
  bool is_gone = false;
  // A channel has stopped without saving the events, so the source must not be acknowledged.
  bool is_needed = false;
};

// The queue behind one channel name of one topology. It outlives versions: a reload only configures it.
//
// As a `memory` channel it keeps batches and their acknowledgements until a sink has delivered them.
// As a `file` channel it acknowledges them once they are synced. A backlog that it finds on disk, left
// by either type, goes out first. Its callbacks never run from inside a call to it.
//
// The order is always: the front, in memory and lent or ready to be; then what is on disk only; then the
// back, in memory and not yet written. A `memory` channel moves batches from back to front. A `file`
// channel writes them first, and keeps them in memory too while its sinks keep up. If the disk fails it
// works as a `memory` channel, so events still flow to a destination that answers.
//
// At a stop, what is in memory and cannot be read again is saved to disk. The rest is left to its sources,
// unacknowledged: on the disk of a stopped collector it would be kept from the one that takes over.
class Channel {
 public:
  struct Events {
    Callback on_data;  // take() may have something
    Callback on_room;  // has_room() may have become true
  };

  // Opens any backlog, and counts it into the ledger as `in`; what it later loses to damage is `dropped`.
  // It creates nothing on disk until it needs to. Throws Error.
  Channel(Node& node, const std::string& topology, const std::string& name, EventCounters& counters,
          Events events);
  ~Channel();

  // Takes a channel's normalised options. Keeps every event and their order, whatever changes.
  void configure(const Json& options);

  // Whether it holds less than its capacity, counting what is on loan.
  bool has_room() const;
  // Whether its writes to disk keep up, whatever the capacity.
  bool has_write_room() const;
  // Always accepts. `on_safe` may be null. Without `copy`, the source keeps the batch until `on_safe` runs.
  void put(BatchPtr batch, Callback on_safe, std::shared_ptr<SourceCopy> copy = nullptr);

  // Lends the oldest batch that is not on loan.
  std::optional<Delivery> take();
  // Ends a loan. `rest`, if any, is the part still to deliver, and keeps the batch's place in the order.
  void settle(uint64_t id, BatchPtr rest);

  // For a removed channel with nothing on loan: syncs what is in memory to disk, whatever the capacity,
  // and acknowledges it. It keeps trying while the disk is full. The channel stays usable throughout.
  void strand(Callback done);
  // Saves how far the backlog on disk is delivered.
  void close(Callback done);

  // During a stop: from now on it saves what cannot be read again, and has room for as long as the disk
  // keeps up. It goes on lending what it has saved.
  void start_saving();
  // The end of a stop: saves, and closes. It tells Node::report_unsaved() of what the disk does not take.
  void stop(Callback done);
  // The most that it holds in memory only, and so may have to save.
  uint64_t memory_limit() const;

  // Events put or found, and not yet settled as delivered.
  uint64_t queued() const;
  // Those of them that are only in memory, and so not yet acknowledged.
  uint64_t unsaved() const { return unsaved_events_; }
  // Those of them that a stop has left to their sources.
  uint64_t left() const { return left_events_; }
  bool has_write_trouble() const { return writing_.is_active(); }
  void report(status::Channel& status) const;

  // Drops all that take() could reach, counts it as dropped, and returns how many events that was.
  uint64_t discard();
  EventCounters& counters() { return counters_; }
  // For reading the backlog without taking it.
  storage::AsyncLog& log() { return log_; }

 private:
  struct Entry {
    BatchPtr batch;  // null once delivered
    Callback on_safe;
    std::optional<storage::LogPosition> position;  // once it is on disk
    bool has_left_back = false;
    std::shared_ptr<SourceCopy> copy;
  };
  using EntryPtr = std::shared_ptr<Entry>;

  void count(const Entry& entry, int sign);
  void add_to_front(EntryPtr entry);
  void acknowledge(Entry& entry);
  bool must_write() const { return is_durable_ || is_saving_ || !on_stranded_.empty(); }
  bool has_unread() const { return unread_.sequence < log_.end(); }
  bool can_lend_from_back() const;
  uint64_t used() const;
  uint64_t delivered() const;
  uint64_t window() const;
  uint64_t segment_size() const;

  void wake();
  void step();
  std::vector<EntryPtr> next_group() const;
  void write();
  void finish_write(const std::vector<EntryPtr>& group, const std::vector<storage::LogPosition>& positions);
  void read();
  void finish_read(storage::ReadResult& result);
  void plan_checkpoint();
  void checkpoint();
  void write_progress();
  void finish_stranding();

  // In channel_stop.cc.
  void leave_to_sources();
  bool settle_left(uint64_t id, const BatchPtr& rest);
  void finish_stop(const std::optional<Error>& failure);

  Node& node_;
  const std::string label_;  // starts its log lines
  EventCounters& counters_;
  Events events_;
  storage::AsyncLog log_;

  bool is_durable_ = false;
  uint64_t capacity_;
  wire::Compression compression_ = wire::Compression::kNone;

  std::map<uint64_t, EntryPtr> front_;  // by the id of its loans
  std::set<uint64_t> ready_;            // those of the front that are not on loan
  uint64_t next_id_ = 1;
  storage::LogPosition unread_;
  std::list<EntryPtr> back_;
  std::map<uint64_t, EntryPtr> left_loans_;  // left to their sources while a sink held them

  uint64_t unsaved_events_ = 0;
  uint64_t unsaved_bytes_ = 0;
  uint64_t cached_events_ = 0;  // both on disk and in memory
  uint64_t cached_bytes_ = 0;
  uint64_t lost_events_ = 0;
  uint64_t left_events_ = 0;
  uint64_t written_begin_ = 0;  // in the cursor, but perhaps not synced
  uint64_t saved_begin_;
  uint64_t saved_end_;

  bool is_awake_ = false;
  bool has_news_ = false;
  mutable bool has_refused_ = false;
  bool wants_reading_ = false;
  bool is_writing_ = false;
  bool is_reading_ = false;
  bool is_checkpointing_ = false;
  bool is_tidying_ = false;
  bool is_saving_ = false;
  bool is_leaving_ = false;    // batches to their sources
  bool has_given_up_ = false;  // on writing, at the end of a stop
  Callback on_stopped_;
  std::vector<Callback> on_stranded_;
  std::vector<Callback> on_closed_;
  storage::DiskRetry writing_;
  storage::DiskRetry reading_;
  storage::DiskRetry checkpointing_;
  CheckpointTimer progress_timer_;
  Timer checkpoint_timer_;
  Lifetime lifetime_;
};

std::string channel_folder(const std::string& data_dir, const std::string& topology, const std::string& name);

// The names of a topology's channels that have a backlog on disk, and the topologies that have any.
std::vector<std::string> stored_channels(const std::string& data_dir, const std::string& topology);
std::vector<std::string> stored_topologies(const std::string& data_dir);

}  // namespace rollway::channels
