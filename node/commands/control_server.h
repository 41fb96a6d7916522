#pragma once

#include <sys/socket.h>
#include <sys/un.h>

#include <functional>
#include <list>
#include <map>
#include <optional>
#include <string>

#include "node/runtime/loop.h"
#include "shared/base/file.h"
#include "shared/json/record.h"

// Local commands reach a running node through the Unix socket control.sock in its data folder, which only the
// node's own user can open. A request is one line: its name, then optionally a space and JSON. The response
// is one JSON document.
namespace rollway::commands {

// The response to a request that failed.
struct Failure {
  std::optional<std::string> failed;
  ROLLWAY_RECORD((), (failed))
};

using Reply = std::function<void(const Json& response)>;
// By the request's name. A handler may reply later. If it throws Error, the response is a Failure.
using Handlers = std::map<std::string, std::function<void(const Json& request, const Reply& reply)>>;

// A socket's path may have only 107 bytes, so it is reached through a descriptor of its folder.
struct ControlAddress {
  explicit ControlAddress(const std::string& data_dir);
  const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&address); }

  std::string path;  // for messages
  Fd folder;
  sockaddr_un address{AF_UNIX, {}};
};

class ControlServer {
 public:
  // Throws Error if it cannot listen.
  ControlServer(Loop& loop, const std::string& data_dir, Handlers handlers);
  ~ControlServer();

 private:
  class Connection;
  void accept();

  Loop& loop_;
  const Handlers handlers_;
  std::string path_;
  Fd socket_;
  std::optional<Watch> watch_;
  Timer retry_{loop_};
  std::list<Connection> connections_;
};

}  // namespace rollway::commands
