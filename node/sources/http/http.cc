#include "node/sources/http/components.h"

#include "node/net/server/listening_source.h"
#include "node/sources/http/server_protocol.h"

namespace rollway {

void add_http(Factories& factories) {
  factories.sources["http"] = [](const SourceSetup& setup) {
    return std::make_unique<ListeningSource>(setup, open_http_session);
  };
}

}  // namespace rollway
