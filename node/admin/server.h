#pragma once

#include <list>
#include <string>

#include "node/admin/tap.h"
#include "node/runtime/loop.h"
#include "shared/base/file.h"

namespace rollway::admin {

// The read-only HTTP server behind --admin. It runs on the loop, so it needs no thread, and a
// response shows that the loop is alive. Taps come to the same port, over TLS. A connection gets one
// response. Connections, request size and time are all limited.
class AdminServer {
 public:
  // Throws Error if it cannot listen on `address`, which is HOST:PORT.
  AdminServer(Node& node, const std::string& address, StatusGetter node_status, MetricsGetter event_metrics,
              TapEndpoint taps);
  ~AdminServer();

 private:
  class Client;
  void accept();

  Node& node_;
  Loop& loop_;
  const WorkQueue handshakes_{node_.cpu};
  StatusGetter node_status_;
  MetricsGetter event_metrics_;
  TapEndpoint taps_;
  Fd socket_;
  Watch watch_{loop_, socket_.get()};
  Timer retry_{loop_};
  std::list<Client> clients_;  // oldest first
};

}  // namespace rollway::admin
