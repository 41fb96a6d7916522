#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "node/runtime/component.h"
#include "node/runtime/ledger.h"

namespace rollway {

// The queue behind one channel name of one topology. It outlives versions: a reload only configures it.
//
// As a `memory` channel it keeps batches and their acknowledgements until a sink has delivered them.
// As a `file` channel it acknowledges them once they are synced. A backlog that it finds on disk, left
// by either type, goes out first. Its callbacks never run from inside a call to it.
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
  void report(Json& status) const;
};

// The names of a topology's channels that have a backlog on disk, and the topologies that have any.
std::vector<std::string> stored_channels(const std::string& data_dir, const std::string& topology);
std::vector<std::string> stored_topologies(const std::string& data_dir);

}  // namespace rollway
