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
      tick_timer_(loop),
      accept_timer_(loop) {}

Listener::~Listener() = default;

void Listener::attach(const ServerSettings& settings) {
  const std::string& type = settings.options["type"].text();
  for (const auto& connection : connections_) {
    if (type != type_) disconnect(*connection, "the port now speaks another protocol");
    if (!connection->would_be_admitted_by(settings))
      disconnect(*connection, "the source's TLS settings changed");
  }
  detached_.reset();
  settings_ = &settings;
  type_ = type;
  label_ = settings.label;
  budget_.set_limit(settings.buffer);
  for (const auto& connection : connections_) connection->send_reload_message();
  serve_soon();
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

void Listener::resume_draining(const ServerSettings& settings) {
  for (const auto& connection : connections_) {
    if (connection->drains_for(settings)) connection->resume_draining();
  }
}

void Listener::end_draining(const ServerSettings& settings) {
  for (const auto& connection : connections_) {
    if (connection->drains_for(settings)) connection->end_draining();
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
    receive();
  });
}

void Listener::receive() {
  if (!settings_->port.has_room()) return;
  receive_datagrams(socket_, *settings_, datagrams_lost_);
  watch();
}

void Listener::accept() {
  try {
    for (int i = 0; i < kAcceptsPerTurn; ++i) {
      Endpoint peer;
      Fd socket = accept_socket(socket_, peer);
      if (!socket) break;
      trouble_.clear();
      if (open_count_ >= settings_->max_connections) {
        record_failure(peer.address(),
                       fmt::format(R"(there are {} already; raise "max_connections")", open_count_));
        continue;
      }
      add_connection(std::move(socket), peer);
    }
    watch();
  } catch (const Error& error) {
    // Out of descriptors, most likely. The socket stays readable, so watching it would spin.
    if (trouble_.empty()) log::warning("{}: cannot accept connections: {}", label_, error.what());
    trouble_ = fmt::format("cannot accept connections: {}", error.what());
    accept_timer_.start(kTickInterval, [this] { watch(); });
  }
}

void Listener::add_connection(Fd socket, const Endpoint& peer) {
  connections_.push_back(std::make_unique<Connection>(*this, std::move(socket), peer.address()));
  ++open_count_;
  if (!tick_timer_.is_pending()) tick_timer_.start(kTickInterval, [this] { tick(); });
}

// Clients that wait to be accepted may have sent their messages already, so `max_connections` does not apply.
void Listener::accept_backlog() {
  try {
    for (int i = 0; i <= SOMAXCONN; ++i) {
      Endpoint peer;
      Fd socket = accept_socket(socket_, peer);
      if (!socket) return;
      add_connection(std::move(socket), peer);
    }
  } catch (const Error& error) {
    log::error("{}: cannot accept the clients that wait: {}; what they have sent may be lost", label_,
               error.what());
  }
}

void Listener::set_usage(MemoryBudget::Usage& usage, size_t bytes) {
  budget_.set_usage(usage, bytes);
  if (lacks_memory() && budget_.has_room()) serve_soon();
}

void Listener::requeue(Connection& connection) {
  await_room(connection);
  serve_soon();
}

void Listener::serve_soon() {
  if (std::exchange(will_serve_, true)) return;
  loop_.post(lifetime_.guard([this] { serve(); }));
}

void Listener::serve() {
  will_serve_ = false;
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
  log::warning("{}: closed the connection from {}", label_, last_failure_);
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
  if (!trouble_.empty()) status.trouble = trouble_;
  if (failed_count_ == 0) return;
  status.failed_connections = failed_count_;
  status.last_failure = last_failure_;
}

}  // namespace rollway::net
