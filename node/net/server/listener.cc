#include "node/net/server/listener.h"

#include <algorithm>

#include "node/net/server/connection.h"
#include "node/net/server/datagrams.h"
#include "shared/log/log.h"

namespace rollway::net {
namespace {

constexpr Millis kTick = 250ms;
constexpr int kAcceptsInTurn = 64;

}  // namespace

Listener::Listener(Loop& loop, Fd socket, Transport transport)
    : loop_(loop),
      socket_(std::move(socket)),
      transport_(transport),
      address_(local_endpoint(socket_).address()),
      watch_(std::in_place, loop, socket_.get()),
      ticker_(loop),
      retry_(loop) {}

Listener::~Listener() = default;

void Listener::attach(const Service& service) {
  const std::string& type = service.options["type"].text();
  for (const auto& connection : connections_) {
    if (type != type_) dismiss(*connection, "the port now speaks another protocol");
    if (!connection->would_be_admitted_by(service)) dismiss(*connection, "the source's TLS settings changed");
  }
  detached_.reset();
  service_ = &service;
  type_ = type;
  label_ = service.label;
  budget_.set_limit(service.buffer);
  for (const auto& connection : connections_) connection->tell_news();
  serve_soon();
}

void Listener::detach(const Service& service) {
  if (service_ == &service) service_ = nullptr;
}

void Listener::detach(std::shared_ptr<Draining> draining) {
  if (service_ != &draining->service) return;
  if (transport_ == Transport::kTcp) accept_backlog();
  service_ = nullptr;
  detached_ = std::move(draining);
}

void Listener::resume_draining(const Service& service) {
  for (const auto& connection : connections_) {
    if (connection->drains_for(service)) connection->resume_draining();
  }
}

void Listener::end_draining(const Service& service) {
  for (const auto& connection : connections_) {
    if (connection->drains_for(service)) connection->end_draining();
  }
}

void Listener::dismiss(Connection& connection, std::string reason) {
  if (connection.is_draining()) return;
  detached_ ? connection.drain(detached_) : connection.retire(std::move(reason));
}

void Listener::close() {
  if (detached_ && transport_ == Transport::kUdp)
    drain_datagrams(socket_, detached_->service, datagrams_lost_);
  service_ = nullptr;
  retry_.cancel();
  watch_.reset();
  socket_ = Fd();
  for (const auto& connection : connections_) dismiss(*connection, "the source has stopped");
  detached_.reset();
}

bool Listener::is_parting() const { return std::ranges::any_of(connections_, &Connection::is_lingering); }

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
  if (!service_->port.has_room()) return;
  receive_datagrams(socket_, *service_, datagrams_lost_);
  watch();
}

void Listener::accept() {
  try {
    for (int i = 0; i < kAcceptsInTurn; ++i) {
      Endpoint peer;
      Fd socket = accept_socket(socket_, peer);
      if (!socket) break;
      trouble_.clear();
      if (open_ >= service_->max_connections) {
        note_failure(peer.address(), fmt::format(R"(there are {} already; raise "max_connections")", open_));
        continue;
      }
      add_connection(std::move(socket), peer);
    }
    watch();
  } catch (const Error& error) {
    // Out of descriptors, most likely. The socket stays readable, so watching it would spin.
    if (trouble_.empty()) log::warning("{}: cannot accept connections: {}", label_, error.what());
    trouble_ = fmt::format("cannot accept connections: {}", error.what());
    retry_.start(kTick, [this] { watch(); });
  }
}

void Listener::add_connection(Fd socket, const Endpoint& peer) {
  connections_.push_back(std::make_unique<Connection>(*this, std::move(socket), peer.address()));
  ++open_;
  if (!ticker_.is_pending()) ticker_.start(kTick, [this] { tick(); });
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

void Listener::hold(Budget::Account& account, size_t held) {
  budget_.hold(account, held);
  if (lacks_memory() && budget_.is_open()) serve_soon();
}

void Listener::yield(Connection& connection) {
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
  if (!retry_.is_pending()) watch();
  const auto let_in = [](std::deque<Connection*>& line, const auto& is_open) {
    for (size_t turns = line.size(); turns > 0 && !line.empty() && is_open(); --turns) {
      Connection* first = line.front();
      line.pop_front();
      first->take_turn();
    }
  };
  let_in(awaiting_memory_, [this] { return budget_.is_open(); });
  let_in(awaiting_room_, [this] { return service_->port.has_room(); });
}

void Listener::tick() {
  const Instant time = now();
  for (const auto& connection : connections_) connection->tick(time);
  std::erase_if(connections_, [](const auto& connection) { return connection->is_closed(); });
  if (!connections_.empty()) ticker_.start(kTick, [this] { tick(); });
}

void Listener::note_failure(const Address& peer, std::string_view reason) {
  ++failed_;
  last_failure_ = fmt::format("{}: {}", peer.text(), reason);
  log::warning("{}: closed the connection from {}", label_, last_failure_);
}

void Listener::note_closed(Connection& connection) {
  --open_;
  std::erase(awaiting_room_, &connection);
  std::erase(awaiting_memory_, &connection);
}

void Listener::report(status::Source& status) const {
  status.listen = address_.text();
  if (transport_ == Transport::kUdp) return;
  status.connections = open_;
  status.buffered = budget_.used();
  if (!trouble_.empty()) status.trouble = trouble_;
  if (failed_ == 0) return;
  status.failed_connections = failed_;
  status.last_failure = last_failure_;
}

}  // namespace rollway::net
