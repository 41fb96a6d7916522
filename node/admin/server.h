#pragma once

#include <functional>
#include <list>
#include <string>

#include "node/admin/tap.h"
#include "node/runtime/loop.h"
#include "shared/base/file.h"
#include "shared/json/json.h"

namespace rollway::admin {

// The read-only HTTP server behind --admin. It runs on the loop, so an answer shows that the loop turns,
// and it costs no thread. Each connection gets one answer. Their number, size and time are bounded.
class AdminServer {
 public:
  // Throws Error if it cannot listen on `address`, which is HOST:PORT.
  AdminServer(Loop& loop, const std::string& address, std::function<Json()> node_status, TapEndpoint taps);
  ~AdminServer();

 private:
  class Client;
  void accept();

  Loop& loop_;
  std::function<Json()> node_status_;
  TapEndpoint taps_;
  Fd socket_;
  Watch watch_;
  Timer retry_;
  std::list<Client> clients_;  // oldest first
};

}  // namespace rollway::admin
