#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "node/runtime/node.h"

namespace rollway {

// The Unix socket control.sock in the data folder, through which local commands reach a running node.
// A request is one line: a command's name, then optionally a space and JSON. The answer is one JSON
// document, {"failed": MESSAGE} for an error. Only the node's own user can connect.
class ControlServer : public Resource {
 public:
  using Reply = std::function<void(const Json& answer)>;
  // It may reply later. If it throws Error, that is the answer.
  using Handler = std::function<void(const Json& request, const Reply& reply)>;

  explicit ControlServer(Node& node);
  ~ControlServer() override;

  void serve(const std::string& command, Handler handler);
  void listen();

 private:
  class Client;
  void accept();

  Node& node_;
  std::map<std::string, Handler> handlers_;
  Fd socket_;
  std::optional<Watch> watch_;
  Timer retry_;
  std::map<Client*, std::unique_ptr<Client>> clients_;
};

// Asks the node that runs in `data_dir`, and blocks for its answer; nullopt if none runs there.
// Throws Error if the command failed.
std::optional<Json> ask_node(const std::string& data_dir, const std::string& command,
                             const Json& request = {});

// Takes the lock that makes a data folder one process's own, for as long as the result lives.
// Throws Error, naming the holder's process id.
Fd lock_data_folder(const std::string& data_dir);

}  // namespace rollway
