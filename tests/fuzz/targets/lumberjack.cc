// Either direction of a Lumberjack connection.

#include "shared/catalog/sinks/lumberjack.h"
#include "node/net/server/server_protocol.h"
#include "shared/catalog/sources/lumberjack.h"
#include "tests/fuzz/conversation.h"
#include "tests/fuzz/target.h"

namespace rollway {
namespace sources::lumberjack {
std::unique_ptr<net::ServerProtocol> make_protocol(net::ConnectionHandle& connection);
}
namespace sinks::lumberjack {
std::unique_ptr<net::ClientProtocol> make_protocol(const catalog::sinks::LumberjackOptions& options);
}
namespace {

const FuzzedProtocol<catalog::sources::LumberjackOptions, catalog::sinks::LumberjackOptions> kProtocol{
    sources::lumberjack::make_protocol, sinks::lumberjack::make_protocol};

}  // namespace

std::vector<std::string> fuzz_seeds() { return kProtocol.seeds(); }
void fuzz(std::string_view input) { kProtocol.fuzz(input); }

}  // namespace rollway
