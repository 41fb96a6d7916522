// Either direction of a relay connection. What lies behind a batch's checksum has its own target.

#include "node/sinks/relay/relay.h"
#include "node/sources/relay/relay.h"
#include "tests/fuzz/conversation.h"
#include "tests/fuzz/target.h"

namespace rollway {
namespace {

const FuzzedProtocol kProtocol{sources::relay::make_protocol, sinks::relay::make_protocol};

}  // namespace

std::vector<std::string> fuzz_seeds() { return kProtocol.seeds(); }
void fuzz(std::string_view input) { kProtocol.fuzz(input); }

}  // namespace rollway
