#pragma once

#include <memory>
#include <random>
#include <string>
#include <vector>

#include "node/net/client/host_connection.h"
#include "shared/status/status.h"

namespace rollway::net {

// The links of one sink. It outlives each version of that sink: a new version configures it, while the old
// one still gets its acknowledgements through it. So a reload keeps the connections and repeats nothing.
//
// It calls the ports only from a turn of the loop of its own, where they may do anything to it.
class HostPool : public std::enable_shared_from_this<HostPool> {
 public:
  explicit HostPool(Node& node) : node_(node), ticker_(node.loop) {}

  void attach(SinkPort& port, ClientSettings settings);
  void detach(SinkPort& port);

  bool is_ready() const { return choose() != nullptr; }
  void send(SinkPort& port, Delivery delivery);
  void recall(SinkPort& port);
  void report(status::Sink& status) const;

 private:
  struct Host {
    std::unique_ptr<HostConnection> connection;
    // Set once the host is no longer listed: until when it may still acknowledge what it has.
    std::optional<Instant> leaves_at;
    std::string logged_failure;
  };

  void follow(const Json& discover);
  void set_hosts(const std::vector<std::string>& addresses);
  HostConnection* choose() const;
  void tick();
  void tell_soon();
  void tell_ports();
  void log_hosts();
  std::string trouble() const;
  bool is_attached(SinkPort* port) const;

  Node& node_;
  ClientSettings settings_;
  std::vector<SinkPort*> ports_;
  std::vector<Host> hosts_;
  size_t turn_ = 0;
  // Kept across reloads, so that shuffled hosts keep their order.
  uint32_t shuffle_seed_ = std::random_device()();
  std::shared_ptr<void> subscription_;
  bool found_nobody_ = false;
  bool will_tell_ = false;
  Timer ticker_;
};

}  // namespace rollway::net
