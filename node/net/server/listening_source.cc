#include "node/net/server/listening_source.h"

#include "node/net/server/ports.h"

namespace rollway::net {

ListeningSource::ListeningSource(const SourceSetup& setup, ServerProtocolFactory make_protocol,
                                 const std::vector<Transport>& transports)
    : service_(setup, std::move(make_protocol)) {
  Address address = Address::parse(setup.normalised["listen"].text());
  for (const Transport transport : transports) {
    listeners_.push_back(setup.node.resource<Ports>().claim(setup, address, transport));
    // Given port 0, all transports share the one that the first was given.
    address.port = listeners_.back()->address().port;
  }
}

ListeningSource::~ListeningSource() { ListeningSource::stop(); }

void ListeningSource::start() {
  for (const auto& listener : listeners_) listener->attach(service_);
}

void ListeningSource::drain(const Callback& done) {
  const auto draining = std::make_shared<Draining>(service_, done);
  for (const auto& listener : listeners_) {
    listener->detach(draining);
    draining_.push_back(listener->shared_from_this());
  }
  listeners_.clear();
}

void ListeningSource::stop() {
  for (const auto& listener : listeners_) listener->detach(service_);
  listeners_.clear();
  for (const auto& listener : std::exchange(draining_, {})) listener->end_draining(service_);
}

void ListeningSource::resume() {
  for (const auto& listener : draining_) listener->resume_draining(service_);
  for (const auto& listener : listeners_) listener->resume();
}

void ListeningSource::report(status::Source& status) const {
  for (const auto& listener : listeners_) listener->report(status);
  if (service_.tls) service_.tls->report(status);
}

}  // namespace rollway::net
