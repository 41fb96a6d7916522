#include "node/net/server/listening_source.h"

#include "node/net/server/listener_registry.h"

namespace rollway::net {

ListeningSource::ListeningSource(const SourceSetup& setup, ServerProtocolFactory make_protocol,
                                 const std::vector<Transport>& transports)
    : settings_(setup, std::move(make_protocol)) {
  Address address = Address::parse(setup.normalised["listen"].text());
  for (const Transport transport : transports) {
    listeners_.push_back(setup.node.resource<ListenerRegistry>().claim(setup, address, transport));
    // Given port 0, all transports share the one that the first was given.
    address.port = listeners_.back()->address().port;
  }
}

ListeningSource::~ListeningSource() { ListeningSource::stop(); }

void ListeningSource::start() {
  for (const auto& listener : listeners_) listener->attach(settings_);
}

void ListeningSource::drain(const Callback& done) {
  const auto pending = std::make_shared<PendingDrain>(settings_, done);
  for (const auto& listener : listeners_) {
    listener->detach(pending);
    draining_.push_back(listener->shared_from_this());
  }
  listeners_.clear();
}

void ListeningSource::stop() {
  for (const auto& listener : listeners_) listener->detach(settings_);
  listeners_.clear();
  for (const auto& listener : std::exchange(draining_, {})) listener->end_draining(settings_);
}

void ListeningSource::resume() {
  for (const auto& listener : draining_) listener->resume_draining(settings_);
  for (const auto& listener : listeners_) listener->resume();
}

void ListeningSource::report(status::Source& status) const {
  for (const auto& listener : listeners_) listener->report(status);
  if (settings_.tls) settings_.tls->report(status);
}

}  // namespace rollway::net
