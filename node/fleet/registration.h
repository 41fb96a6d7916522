#pragma once

#include <map>
#include <optional>
#include <string>

#include "shared/fleet/store.h"

namespace rollway::fleet {

// Another live node has this id.
class DuplicateNode : public Error {
 public:
  using Error::Error;
};

// The records that a node writes about itself. It belongs to the ZooKeeper thread.
//
// `live` outlasts a killed process by the session timeout. The profile's "instance" names the machine's
// boot and the data folder, whose lock this process holds: so a record with our instance is a dead
// predecessor's and is taken over at once. Any other holder is nudged, and answers if it is alive.
class Registration {
 public:
  Registration(Store& store, std::string id, Json profile);

  // Whether this session holds the id, after doing what it can to that end. Throws DuplicateNode.
  bool claim_id();
  // Whether the status must be written: once for each session, and to answer a nudge.
  bool is_status_due();

  void write_status(Json status);
  // `sources` has, by topology, the address of each source that listens.
  void write_listeners(const Json& sources);
  // Removes the node's records, as if it had never been there.
  void deregister();

 private:
  void challenge(const zookeeper::Znode& live, const Json& holder);
  void count_crashes();

  Store& store_;
  const std::string id_;
  const Json profile_;
  const int64_t started_ = epoch_millis();

  std::optional<int64_t> crashes_;
  int64_t answered_ = 0;  // the change of `live` that the status was last written after
  Json listed_;

  struct Challenge {
    int64_t holder;
    int64_t status_change;
  };
  std::optional<Challenge> challenge_;
};

}  // namespace rollway::fleet
