#include "node/net/server/listener.h"

#include <algorithm>

#include "node/net/server/connection.h"
#include "node/net/server/datagrams.h"
#include "shared/log/log.h"

namespace rollway::net {
namespace {

constexpr Millis kTickInterval = 250ms;
constexpr int kAcceptsPerTurn = 64;

}  // namespace

Listener::Listener(Loop& loop, Fd socket, Transport transport)
    : loop_(loop),
      socket_(std::move(socket)),
      transport_(transport),
      address_(local_endpoint(socket_).address()),
      watch_(std::in_place, loop, socket_.get()),
      serve_(loop, [this] { serve(); }),
      tick_timer_(loop),
      accept_timer_(loop) {}

Listener::~Listener() = default;

void Listener::attach(const ServerSettings& settings) {
  for (const auto& connection : connections_) {
    if (settings.type != type_) disconnect(*connection, "the port now serves another protocol");
    if (!connection->would_be_admitted_by(settings))
      disconnect(*connection, "the source's TLS settings changed");
  }
  detached_.reset();
  settings_ = &settings;
  type_ = settings.type;
  label_ = settings.label;
  budget_.set_limit(settings.listener.buffer);
  for (const auto& connection : connections_) connection->send_reload_message();
  serve_.schedule();
}

void Listener::detach(const ServerSettings& settings) {
  if (settings_ == &settings) settings_ = nullptr;
}

void Listener::detach(std::shared_ptr<PendingDrain> pending) {
  if (settings_ != &pending->settings) return;
  if (transport_ == Transport::kTcp) accept_backlog();
  settings_ = nullptr;
  detached_ = std::move(pending);
}

void Listener::for_each_draining(const ServerSettings& settings, void (Connection::*action)()) {
  for (const auto& connection : connections_) {
    if (connection->drains_for(settings)) (*connection.*action)();
  }
}

void Listener::disconnect(Connection& connection, std::string reason) {
  if (connection.is_draining()) return;
  detached_ ? connection.drain(detached_) : connection.shut_down(std::move(reason));
}

void Listener::close() {
  if (detached_ && transport_ == Transport::kUdp)
    drain_datagrams(socket_, detached_->settings, datagrams_lost_);
  settings_ = nullptr;
  accept_timer_.cancel();
  watch_.reset();
  socket_ = Fd();
  for (const auto& connection : connections_) disconnect(*connection, "the source has stopped");
  detached_.reset();
}

bool Listener::has_lingering_connection() const {
  return std::ranges::any_of(connections_, &Connection::is_lingering);
}

void Listener::watch() {
  if (std::exchange(is_watching_, true)) return;
  watch_->when_readable([this] {
    is_watching_ = false;
    if (!is_serving()) return;
    if (transport_ == Transport::kTcp) return accept();
    if (!settings_->port.has_room()) return;
    receive_datagrams(socket_, *settings_, datagrams_lost_);
    watch();
  });
}

void Listener::accept() {
  try {
    for (int i = 0; i < kAcceptsPerTurn && accept_one(settings_->listener.max_connections); ++i)
      trouble_.reset();
    watch();
  } catch (const Error& error) {
    // Out of descriptors, most likely. The socket stays readable, so watching it would spin.
    if (!trouble_) log::warning("{}: cannot accept connections: {}", label_, error.what());
    trouble_ = fmt::format("cannot accept connections: {}", error.what());
    accept_timer_.start(kTickInterval, [this] { watch(); });
  }
}

// Returns whether a client was waiting.
bool Listener::accept_one(size_t max_connections) {
  Endpoint peer;
  Fd socket = accept_socket(socket_, peer);
  if (!socket) return false;
  if (open_count_ >= max_connections) {
    record_failure(peer.address(),
                   fmt::format(R"({} connections are open; raise "max_connections")", open_count_));
    return true;
  }
  connections_.push_back(std::make_unique<Connection>(*this, std::move(socket), peer.address()));
  ++open_count_;
  if (!tick_timer_.is_pending()) tick_timer_.start(kTickInterval, [this] { tick(); });
  return true;
}

// Clients that wait to be accepted may have sent their messages already, so `max_connections` does not apply.
void Listener::accept_backlog() {
  try {
    for (int i = 0; i <= SOMAXCONN && accept_one(SIZE_MAX); ++i) continue;
  } catch (const Error& error) {
    log::error("{}: cannot accept the waiting clients: {}; what they have sent may be lost", label_,
               error.what());
  }
}

void Listener::set_usage(MemoryBudget::Usage& usage, size_t bytes) {
  budget_.set_usage(usage, bytes);
  if (lacks_memory() && budget_.has_room()) serve_.schedule();
}

void Listener::requeue(Connection& connection) {
  await_room(connection);
  serve_.schedule();
}

void Listener::serve() {
  if (!is_serving()) return;
  if (!accept_timer_.is_pending()) watch();
  const auto serve_queue = [](std::deque<Connection*>& queue, const auto& has_room) {
    for (size_t turns = queue.size(); turns > 0 && !queue.empty() && has_room(); --turns) {
      Connection* first = queue.front();
      queue.pop_front();
      first->process();
    }
  };
  serve_queue(awaiting_memory_, [this] { return budget_.has_room(); });
  serve_queue(awaiting_room_, [this] { return settings_->port.has_room(); });
}

void Listener::tick() {
  const Instant time = now();
  for (const auto& connection : connections_) connection->tick(time);
  std::erase_if(connections_, [](const auto& connection) { return connection->is_closed(); });
  if (!connections_.empty()) tick_timer_.start(kTickInterval, [this] { tick(); });
}

void Listener::record_failure(const Address& peer, std::string_view reason) {
  ++failed_count_;
  last_failure_ = fmt::format("{}: {}", peer.text(), reason);
  log::warning("{}: closed the connection from {}", label_, *last_failure_);
}

void Listener::on_closed(Connection& connection) {
  --open_count_;
  std::erase(awaiting_room_, &connection);
  std::erase(awaiting_memory_, &connection);
}

void Listener::report(status::Source& status) const {
  status.listen = address_.text();
  if (transport_ == Transport::kUdp) return;
  status.connections = open_count_;
  status.buffered = budget_.used();
  if (trouble_) status.trouble = trouble_;
  status.failed_connections = failed_count_;
  status.last_failure = last_failure_;
}

}  // namespace rollway::net
