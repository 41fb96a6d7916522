// Either direction of a relay connection. What lies behind a batch's checksum has its own target.

#include "shared/catalog/sinks/relay.h"
#include "node/net/server/server_protocol.h"
#include "shared/catalog/sources/relay.h"
#include "tests/fuzz/conversation.h"
#include "tests/fuzz/target.h"

namespace rollway {
namespace sources::relay {
std::unique_ptr<net::ServerProtocol> make_protocol(net::ConnectionHandle& connection);
}
namespace sinks::relay {
std::unique_ptr<net::ClientProtocol> make_protocol(const catalog::sinks::RelayOptions& options);
}
namespace {

const FuzzedProtocol<catalog::sources::RelayOptions, catalog::sinks::RelayOptions> kProtocol{
    sources::relay::make_protocol, sinks::relay::make_protocol};

}  // namespace

std::vector<std::string> fuzz_seeds() { return kProtocol.seeds(); }
void fuzz(std::string_view input) { kProtocol.fuzz(input); }

}  // namespace rollway
