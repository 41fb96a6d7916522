#include "node/net/transport/connector.h"

#include "node/net/transport/fleet_tls.h"
#include "node/net/transport/name_lookup.h"

namespace rollway::net {
namespace {

// How long to wait for an endpoint before trying the name's next one.
constexpr Millis kEndpointTimeout = 2s;

}  // namespace

Connector::Connector(Node& node, Peer peer, std::shared_ptr<const TlsContext> tls, Done done)
    : node_(node), peer_(std::move(peer)), tls_(std::move(tls)), done_(std::move(done)), timer_(node.loop) {
  const auto on_resolved = [this](const auto& endpoints, const auto& failure) {
    untried_.assign(endpoints.begin(), endpoints.end());
    try_next(failure);
  };
  node.resource<NameLookup>().resolve(peer_.address, lifetime_.guard(on_resolved));
}

void Connector::try_next(std::optional<Error> failure) {
  watch_.reset();
  while (!untried_.empty()) {
    const Endpoint endpoint = untried_.front();
    untried_.pop_front();
    try {
      socket_ = start_connecting(endpoint);
      watch_.emplace(node_.loop, socket_.get());
      watch_->when_writable([this] { on_writable(); });
      if (!untried_.empty()) timer_.start(kEndpointTimeout, [this] { try_next(Error("no answer")); });
      return;
    } catch (const Error& error) {
      failure = error;
    }
  }
  finish(failure);
}

void Connector::on_writable() {
  timer_.cancel();
  watch_.reset();
  try {
    check_connected(socket_);
    if (!tls_ && !peer_.key.empty()) tls_ = node_.resource<FleetTls>().client();
    stream_ = std::make_unique<Stream>(node_.loop, std::move(socket_));
  } catch (const Error& error) {
    return try_next(error);
  }
  if (!tls_) return finish(std::nullopt);
  stream_->secure(tls_, tls_->uses_keys() ? peer_.key : peer_.address.host, WorkQueue(node_.cpu),
                  [this](const auto& failure) { finish(failure); });
}

void Connector::finish(const std::optional<Error>& failure) {
  const Done done = std::move(done_);
  done(failure ? nullptr : std::move(stream_), failure);
}

}  // namespace rollway::net
