#pragma once

#include <memory>
#include <vector>

#include "node/net/server/server_settings.h"
#include "node/net/transport/socket.h"
#include "shared/status/status.h"

namespace rollway::net {

class Listener;

// A source that serves a protocol at its "listen" address. See listener_options() in the catalog.
class ListeningSource : public Source {
 public:
  ListeningSource(const SourceSetup& setup, ServerProtocolFactory make_protocol,
                  const std::vector<Transport>& transports = {Transport::kTcp});
  ~ListeningSource() override;

  void start() override;
  void drain(const Callback& done) override;
  void stop() override;
  void resume() override;
  void report(status::Source& status) const override;

 protected:
  ServerSettings settings_;

 private:
  std::vector<std::shared_ptr<Listener>> listeners_;  // its claims on their ports
  std::vector<std::shared_ptr<Listener>> draining_;   // no longer claimed
};

}  // namespace rollway::net
