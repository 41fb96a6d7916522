#include "node/net/client/connector.h"

#include "node/net/transport/name_lookup.h"

namespace rollway::net {
namespace {

// How long a silent endpoint may keep the name's others from their turn.
constexpr Millis kPatience = 2s;

}  // namespace

Connector::Connector(Node& node, Address address, std::shared_ptr<const TlsContext> tls, Done done)
    : loop_(node.loop),
      address_(std::move(address)),
      tls_(std::move(tls)),
      done_(std::move(done)),
      patience_(node.loop) {
  const auto on_resolved = [this](const std::vector<Endpoint>& endpoints, const std::string& failure) {
    untried_.assign(endpoints.begin(), endpoints.end());
    try_next(failure);
  };
  node.resource<NameLookup>().resolve(address_, lifetime_.guard(on_resolved));
}

void Connector::try_next(std::string failure) {
  watch_.reset();
  while (!untried_.empty()) {
    const Endpoint endpoint = untried_.front();
    untried_.pop_front();
    try {
      socket_ = start_connecting(endpoint);
      watch_.emplace(loop_, socket_.get());
      watch_->when_writable([this] { on_writable(); });
      if (!untried_.empty()) patience_.start(kPatience, [this] { try_next("no answer"); });
      return;
    } catch (const Error& error) {
      failure = error.what();
    }
  }
  finish(std::move(failure));
}

void Connector::on_writable() {
  patience_.cancel();
  watch_.reset();
  try {
    check_connected(socket_);
    stream_ = std::make_unique<Stream>(loop_, std::move(socket_));
    if (tls_) {
      return stream_->secure(*tls_, address_.host, [this](const std::optional<Error>& failure) {
        finish(failure ? failure->what() : "");
      });
    }
  } catch (const Error& error) {
    return try_next(error.what());
  }
  finish("");
}

void Connector::finish(std::string failure) {
  const std::string kept = std::move(failure);
  const Done done = std::move(done_);
  done(kept.empty() ? std::move(stream_) : nullptr, kept);
}

}  // namespace rollway::net
