#pragma once

#include <functional>
#include <string>
#include <vector>

#include "node/net/http/client.h"
#include "node/sinks/hdfs/faults.h"
#include "shared/catalog/sinks/hdfs.h"

namespace rollway::sinks::hdfs {

// One request of WebHDFS.
struct Operation {
  std::string method;
  std::string name;
  std::string path;
  std::vector<std::pair<std::string, std::string>> parameters;
  // The key that the JSON of a success has, or "" if it has no body.
  std::string result;
};

Operation get_file_status(std::string path);

struct Reply {
  bool is(Fault::Kind kind) const { return fault && fault->kind == kind; }

  Url url;  // what was asked, with the credentials
  std::optional<Fault> fault;
  Json result;
  std::string location;  // where CREATE redirects to
};

// Sends operations to the active NameNode. It starts with the one that answered last, and asks each of the
// others once if that is a standby, is down or cannot serve. A read that gets no quick answer goes to the
// next as well, so that a frozen NameNode does not cost a whole timeout.
//
// It must outlive what it has pending.
class NameNodes {
 public:
  using Done = std::function<void(const Reply& reply)>;

  // Throws Error at the option at fault.
  NameNodes(Node& node, const catalog::sinks::HdfsOptions& options);

  // Calls `done` once, never from inside this call. If no NameNode serves, the fault is kUnavailable.
  [[nodiscard]] net::Pending send(Operation operation, Done done);
  // For DataNodes. It adds no credentials.
  const net::HttpClient& client() const { return client_; }

 private:
  class Search;

  net::HttpCall call_for(const Operation& operation, size_t server) const;

  Node& node_;
  const net::HttpClient client_;
  std::vector<Url> servers_;
  const std::pair<std::string, std::string> login_;  // a parameter
  size_t active_ = 0;
};

}  // namespace rollway::sinks::hdfs
