#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "node/runtime/node.h"

namespace rollway {

// How a sink finds the live nodes that run a source. The fleet membership fills it in.
struct Discovery : Resource {
  using Listener = std::function<void(const std::vector<std::string>& addresses)>;

  explicit Discovery(Node& /*node*/) {}

  // Calls `listener` with the sorted host:port list, never from inside this call: first the one saved in
  // the data folder, then each change, for as long as the result is kept. Null without ZooKeeper.
  std::function<std::shared_ptr<void>(const std::string& topology, const std::string& source,
                                      Listener listener)>
      follow;
};

}  // namespace rollway
