#pragma once

#include <string>

#include "controller/console/command.h"
#include "controller/http/http.h"
#include "controller/model/nodes/node_watcher.h"

// Requests to a node's --admin server.
namespace rollway::model {

// Where `machine` reaches the node with this profile. Throws Error, with what to do, if it cannot.
Address admin_address(const std::string& id, const fleet::Profile& profile, const std::string& machine);

// What lets a command see a node's events. Either is enough.
struct TapAccess {
  std::optional<crypto::SigningKey> operator_key;
  std::string token;

  static console::Flag flag();
  // Throws UsageError if the command has neither.
  static TapAccess of(console::Call& call);
};

// All requests are encrypted, and the token itself is never sent. Calls throw Error.
class AdminClient {
 public:
  // In a secured fleet, the server must hold the node's key.
  AdminClient(const NodeReport& node, const TapAccess& access);
  AdminClient(const Address& address, const TapAccess& access, const std::string& key = "");

  // As the node gave it when this was made.
  const status::Node& status() const { return status_; }
  Json get(const std::string& path, const http::Pairs& query);

 private:
  http::KeyClient client_;
  http::Pairs headers_;
  status::Node status_;
};

// `operand` is a node's id, or its --admin HOST:PORT. Throws Error.
AdminClient connect_to_node(console::Call& call, const std::string& operand);

}  // namespace rollway::model
