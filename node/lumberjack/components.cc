#include "node/lumberjack/components.h"

#include "node/lumberjack/protocol.h"
#include "node/net/listening_source.h"
#include "node/net/sending_sink.h"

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
