#include "node/protocols/lumberjack/components.h"

#include "node/net/client/client_sink.h"
#include "node/net/server/listening_source.h"
#include "node/protocols/lumberjack/protocol.h"

namespace rollway {

void add_lumberjack(Factories& factories) {
  factories.sources["lumberjack"] = [](const SourceSetup& setup) {
    return std::make_unique<ListeningSource>(setup, lumberjack::open_session);
  };
  factories.sinks["lumberjack"] = [](const SinkSetup& setup) {
    return make_sending_sink(setup, lumberjack::make_speaker);
  };
}

}  // namespace rollway
