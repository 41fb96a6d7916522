// Either direction of a connection of Flume's Avro RPC.

#include "node/sinks/avro/avro.h"
#include "node/sources/avro/avro.h"
#include "tests/fuzz/conversation.h"
#include "tests/fuzz/target.h"

namespace rollway {
namespace {

const FuzzedProtocol kProtocol{sources::avro::make_protocol, sinks::avro::make_protocol};

}  // namespace

std::vector<std::string> fuzz_seeds() { return kProtocol.seeds(); }
void fuzz(std::string_view input) { kProtocol.fuzz(input); }

}  // namespace rollway
