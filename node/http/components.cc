#include "node/http/components.h"

#include "node/http/session.h"
#include "node/net/listening_source.h"

namespace rollway {

void add_http(Factories& factories) {
  factories.sources["http"] = [](const SourceSetup& setup) {
    return std::make_unique<ListeningSource>(setup, open_http_session);
  };
}

}  // namespace rollway
