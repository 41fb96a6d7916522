#pragma once

#include <map>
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
// Data must not depend on ZooKeeper, so a list never becomes empty, and after this node has had to
// register again it only grows until the others have had the time to do the same.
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
    std::vector<std::string> told;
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
  Json saved_;  // addresses, by topology and source
  int64_t session_ = 0;
  Timer reconnect_grace_;
  Timer refresh_;
};

// For the node's own record: by topology, the address at which others reach each source that listens.
Json advertised_listeners(const Json& status, const std::string& advertise, const std::string& host_name);

}  // namespace rollway::fleet
