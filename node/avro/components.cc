#include "node/avro/components.h"

#include "node/avro/protocol.h"
#include "node/net/listening_source.h"
#include "node/net/sending_sink.h"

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
