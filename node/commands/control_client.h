#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "node/commands/handlers.h"

namespace rollway::commands {

// Sends a request to the node that runs in `data_dir`, and blocks for the response. Returns nullopt if no
// node runs there. Throws Error if the request failed.
std::optional<Json> call_node(const std::string& data_dir, const std::string& name, const Json& request = {});

// Sends a command's requests to the node that runs in a data folder. If none does, it locks the folder and
// handles them itself, as the folder's owner. Calls block, and throw Error.
class ControlClient {
 public:
  explicit ControlClient(std::string data_dir);
  ~ControlClient();

  bool is_node_running() const { return offline_ == nullptr; }

  // The request has the members of all the records in `parts`.
  template <typename Response>
  Response call(const std::string& name, const auto&... parts) {
    return from_json<Response>(send(name, {to_json(parts)...}));
  }

  // Calls `take` with each page of a log.
  template <typename Page>
  void read_pages(const std::string& name, const auto& subject, auto take) {
    for (Page page{.more = true}; page.more; take(page))
      page = call<Page>(name, subject, PageRequest{page.place});
  }

 private:
  class OfflineNode;
  Json send(const std::string& name, const std::vector<Json>& parts);

  std::string data_dir_;
  std::unique_ptr<OfflineNode> offline_;
};

}  // namespace rollway::commands
