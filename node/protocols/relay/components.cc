#include "node/protocols/relay/components.h"

#include "node/net/client/client_sink.h"
#include "node/net/server/listening_source.h"
#include "node/protocols/relay/protocol.h"

namespace rollway {

void add_relay(Factories& factories) {
  factories.sources["relay"] = [](const SourceSetup& setup) {
    return std::make_unique<ListeningSource>(setup, relay::open_session);
  };
  factories.sinks["relay"] = [](const SinkSetup& setup) {
    return make_sending_sink(setup, relay::make_speaker);
  };
}

}  // namespace rollway
