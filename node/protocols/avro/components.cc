#include "node/protocols/avro/components.h"

#include "node/net/client/client_sink.h"
#include "node/net/server/listening_source.h"
#include "node/protocols/avro/protocol.h"

namespace rollway {

void add_avro(Factories& factories) {
  factories.sources["avro"] = [](const SourceSetup& setup) {
    return std::make_unique<ListeningSource>(setup, avro::open_session);
  };
  factories.sinks["avro"] = [](const SinkSetup& setup) {
    return make_sending_sink(setup, avro::make_speaker);
  };
}

}  // namespace rollway
