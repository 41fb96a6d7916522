#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "node/net/server/memory_budget.h"
#include "node/net/server/server_settings.h"
#include "node/net/transport/socket.h"

namespace rollway::net {

class Connection;

// A bound socket and its connections. It belongs to the node: each version of a source attaches its settings
// in turn, and the clients notice nothing. Connections that cannot continue wait in a queue, so that under
// backpressure every client still gets its share.
class Listener : public std::enable_shared_from_this<Listener> {
 public:
  Listener(Loop& loop, Fd socket, Transport transport);
  ~Listener();

  // Disconnects the clients that the new settings would not admit.
  void attach(const ServerSettings& settings);
  void detach(const ServerSettings& settings);
  // For a source whose clients do not resend. attach() or close() must follow in the same turn of the loop,
  // and the connections that it ends are first drained into the old source.
  void detach(std::shared_ptr<PendingDrain> pending);
  void for_each_draining(const ServerSettings& settings, void (Connection::*action)());
  void resume() { serve_.schedule(); }
  // Frees the port at once, and closes each connection after its last response.
  void close();

  const Fd& socket() const { return socket_; }
  const Address& address() const { return address_; }
  size_t open_connections() const { return open_count_; }
  // Whether some client may not have read its last responses yet.
  bool has_lingering_connection() const;
  void report(status::Source& status) const;

  // For its connections.
  Loop& loop() { return loop_; }
  bool is_serving() const { return settings_ != nullptr; }
  const ServerSettings& settings() const { return *settings_; }
  MemoryBudget& budget() { return budget_; }
  bool lacks_memory() const { return !awaiting_memory_.empty(); }
  void set_usage(MemoryBudget::Usage& usage, size_t bytes);
  // Each of these calls the connection's process() later: when there is room, memory, or in the next turn.
  void await_room(Connection& connection) { awaiting_room_.push_back(&connection); }
  void await_memory(Connection& connection) { awaiting_memory_.push_back(&connection); }
  void requeue(Connection& connection);
  void record_failure(const Address& peer, std::string_view reason);
  void on_closed(Connection& connection);

 private:
  void watch();
  void accept();
  bool accept_one(size_t max_connections);
  void accept_backlog();
  void disconnect(Connection& connection, std::string reason);
  void serve();
  void tick();

  Loop& loop_;
  Fd socket_;
  Transport transport_;
  Address address_;
  std::optional<Watch> watch_;
  bool is_watching_ = false;
  const ServerSettings* settings_ = nullptr;
  std::shared_ptr<PendingDrain> detached_;  // until attach() or close()
  std::string_view type_;
  std::string label_;

  MemoryBudget budget_;
  std::vector<std::unique_ptr<Connection>> connections_;  // closed ones too, until the next tick
  std::deque<Connection*> awaiting_room_;
  std::deque<Connection*> awaiting_memory_;
  size_t open_count_ = 0;
  DeferredCall serve_;
  Timer tick_timer_;
  Timer accept_timer_;  // retries after a failed accept

  std::optional<std::string> trouble_;
  uint32_t datagrams_lost_ = 0;
  int64_t failed_count_ = 0;
  std::optional<std::string> last_failure_;
};

}  // namespace rollway::net
