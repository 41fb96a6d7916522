#pragma once

#include <functional>
#include <memory>
#include <string>

#include "shared/json/json.h"

namespace rollway::commands {

// Sends a command's requests to the node that runs in a data folder. If none does, it locks the folder and
// serves them itself, as the folder's owner.
class ControlClient {
 public:
  explicit ControlClient(std::string data_dir);
  ~ControlClient();

  bool is_node_running() const { return offline_ == nullptr; }

  // Blocks for the answer. Throws Error.
  Json ask(const std::string& command, const Json& request = {});
  // Asks again for as long as the answer says that there is more.
  void ask_pages(const std::string& command, Json request, const std::function<void(const Json& page)>& take);

 private:
  class OfflineNode;

  std::string data_dir_;
  std::unique_ptr<OfflineNode> offline_;
};

}  // namespace rollway::commands
