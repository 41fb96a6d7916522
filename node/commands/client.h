#pragma once

#include <functional>
#include <memory>
#include <string>

#include "shared/json/json.h"

namespace rollway::commands {

// Sends a command's requests to the node that runs in a data folder. If none does, it locks the folder and
// serves them itself, as the folder's owner.
class BacklogClient {
 public:
  explicit BacklogClient(std::string data_dir);
  ~BacklogClient();

  bool is_node_running() const { return stand_in_ == nullptr; }

  // Blocks for the answer. Throws Error.
  Json ask(const std::string& command, const Json& request = {});
  // Asks again for as long as the answer says that there is more.
  void ask_pages(const std::string& command, Json request, const std::function<void(const Json& page)>& take);

 private:
  class StandIn;

  std::string data_dir_;
  std::unique_ptr<StandIn> stand_in_;
};

}  // namespace rollway::commands
