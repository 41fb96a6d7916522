#pragma once

#include <memory>
#include <set>
#include <string>
#include <vector>

#include "node/fleet/zookeeper_thread.h"
#include "node/runtime/discovery.h"
#include "node/storage/state_store.h"

namespace rollway::fleet {

// Serves Discovery from the fleet's listener records.
//
// Delivery must not depend on ZooKeeper, so a list of addresses never becomes empty. After this node's
// session was replaced, lists only grow for a while, because the other nodes may still have to register
// again.
class Directory {
 public:
  Directory(Node& node, ZooKeeperThread& zookeeper, storage::StateStore& state_store);
  ~Directory();

  void update(const View& view);

 private:
  struct Subscription {
    std::string topology;
    std::string source;
    Discovery::Listener listener;
    std::vector<std::string> addresses;  // as last given to the listener
  };

  struct SavedAddresses {
    status::ByName<status::ByName<std::vector<std::string>>> topologies;  // by topology and source
    ROLLWAY_RECORD((topologies), ())
  };

  std::shared_ptr<void> follow(const std::string& topology, const std::string& source,
                               Discovery::Listener listener);
  void refresh();

  Node& node_;
  ZooKeeperThread& zookeeper_;
  storage::StateStore& state_store_;
  std::vector<std::weak_ptr<Subscription>> subscriptions_;
  std::set<std::string> followed_;
  decltype(View::listeners) live_;
  SavedAddresses saved_;
  int64_t session_ = 0;
  Timer reconnect_grace_;
  DeferredCall refresh_;
};

// For the node's own record: by topology, the address at which others reach each source that listens.
status::ByName<Listeners> advertised_listeners(const status::Node& status, const std::string& advertise,
                                               const std::string& host_name);

}  // namespace rollway::fleet
