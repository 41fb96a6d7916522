// Either direction of a connection of Flume's Avro RPC.

#include "node/net/server/server_protocol.h"
#include "shared/catalog/sinks/avro.h"
#include "shared/catalog/sources/avro.h"
#include "tests/fuzz/conversation.h"
#include "tests/fuzz/target.h"

namespace rollway {
namespace sources::avro {
std::unique_ptr<net::ServerProtocol> make_protocol(net::ConnectionHandle& connection);
}
namespace sinks::avro {
std::unique_ptr<net::ClientProtocol> make_protocol(const catalog::sinks::AvroOptions& options);
}
namespace {

const FuzzedProtocol<catalog::sources::AvroOptions, catalog::sinks::AvroOptions> kProtocol{
    sources::avro::make_protocol, sinks::avro::make_protocol};

}  // namespace

std::vector<std::string> fuzz_seeds() { return kProtocol.seeds(); }
void fuzz(std::string_view input) { kProtocol.fuzz(input); }

}  // namespace rollway
