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

#include "node/runtime/component.h"
#include "node/runtime/ledger.h"
#include "node/storage/setback.h"
#include "node/storage/spool.h"

namespace rollway {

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
class Channel {
 public:
  struct Events {
    Callback on_data;  // take() may have something
    Callback on_room;  // has_room() may have become true
  };

  // Opens any backlog, and counts it into the ledger as `in`; what it later loses to damage is `dropped`.
  // It creates nothing on disk until it needs to. Throws Error.
  Channel(Node& node, const std::string& topology, const std::string& name, Ledger& ledger, Events events);
  ~Channel();

  // Takes a channel's normalised options. Keeps every event and their order, whatever changes.
  void configure(const Json& options);

  // Whether it holds less than its capacity, counting what is on loan.
  bool has_room() const;
  // Always accepts. `on_safe` may be null.
  void put(BatchPtr batch, Callback on_safe);

  // Lends the oldest batch that is not on loan.
  std::optional<Delivery> take();
  // Ends a loan. `rest`, if any, is the part still to deliver, and keeps the batch's place in the order.
  void settle(uint64_t id, BatchPtr rest);

  // For a removed channel with nothing on loan: syncs what is in memory to disk, whatever the capacity,
  // and acknowledges it. It keeps trying while the disk is full. The channel stays usable throughout.
  void strand(Callback done);
  // At a clean stop: saves how far the backlog on disk is delivered.
  void close(Callback done);

  // Events put or found, and not yet settled as delivered.
  uint64_t queued() const;
  // Those of them that are only in memory, and so not yet acknowledged.
  uint64_t unsaved() const { return unsaved_events_; }
  void report(Json& status) const;

  // Drops all that take() could reach, counts it as dropped, and returns how many events that was.
  uint64_t discard();
  Ledger& ledger() { return ledger_; }
  // For reading the backlog without taking it.
  Spool& spool() { return spool_; }

 private:
  struct Entry {
    BatchPtr batch;  // null once delivered
    Callback on_safe;
    std::optional<Place> place;  // once it is on disk
    bool has_left_back = false;
  };
  using EntryPtr = std::shared_ptr<Entry>;

  void count(const Entry& entry, int sign);
  void add_to_front(EntryPtr entry);
  void acknowledge(Entry& entry);
  bool must_write() const { return is_durable_ || !on_stranded_.empty(); }
  bool has_unread() const { return unread_.sequence < spool_.end(); }
  bool can_lend_from_back() const;
  uint64_t used() const;
  uint64_t delivered() const;
  uint64_t window() const;
  uint64_t segment_size() const;

  void wake();
  void step();
  std::vector<EntryPtr> next_group() const;
  void write();
  void finish_write(const std::vector<EntryPtr>& group, const std::vector<Place>& places);
  void read();
  void finish_read(Reading& reading);
  void plan_checkpoint();
  void checkpoint();
  void finish_stranding();

  Node& node_;
  Ledger& ledger_;
  Events events_;
  Spool spool_;

  bool is_durable_ = false;
  uint64_t capacity_;
  Compression compression_ = Compression::kNone;

  std::map<uint64_t, EntryPtr> front_;  // by the id of its loans
  std::set<uint64_t> ready_;            // those of the front that are not on loan
  uint64_t next_id_ = 1;
  Place unread_;
  std::list<EntryPtr> back_;

  uint64_t unsaved_events_ = 0;
  uint64_t unsaved_bytes_ = 0;
  uint64_t cached_events_ = 0;  // both on disk and in memory
  uint64_t cached_bytes_ = 0;
  uint64_t lost_events_ = 0;
  uint64_t saved_begin_;
  uint64_t saved_end_;

  bool is_awake_ = false;
  bool has_news_ = false;
  mutable bool has_refused_ = false;
  bool wants_reading_ = false;
  bool is_writing_ = false;
  bool is_reading_ = false;
  bool is_checkpointing_ = false;
  std::vector<Callback> on_stranded_;
  std::vector<Callback> on_closed_;
  Setback writing_;
  Setback reading_;
  Setback checkpointing_;
  Timer checkpoint_timer_;
  Lifetime lifetime_;
};

std::string channel_folder(const std::string& data_dir, const std::string& topology, const std::string& name);

// The names of a topology's channels that have a backlog on disk, and the topologies that have any.
std::vector<std::string> stored_channels(const std::string& data_dir, const std::string& topology);
std::vector<std::string> stored_topologies(const std::string& data_dir);

}  // namespace rollway
