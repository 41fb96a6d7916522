// Either direction of a connection of Flume's Avro RPC.

#include "node/protocols/avro/protocol.h"
#include "tests/fuzz/conversation.h"
#include "tests/fuzz/target.h"

namespace rollway {
namespace {

const FuzzedProtocol kProtocol{avro::open_session, avro::make_speaker};

}  // namespace

std::vector<std::string> fuzz_seeds() { return kProtocol.seeds(); }
void fuzz(std::string_view input) { kProtocol.fuzz(input); }

}  // namespace rollway
