// Either direction of a relay connection. What lies behind a batch's checksum has its own target.

#include "node/protocols/relay/protocol.h"
#include "tests/fuzz/conversation.h"
#include "tests/fuzz/target.h"

namespace rollway {
namespace {

const FuzzedProtocol kProtocol{relay::open_session, relay::make_speaker};

}  // namespace

std::vector<std::string> fuzz_seeds() { return kProtocol.seeds(); }
void fuzz(std::string_view input) { kProtocol.fuzz(input); }

}  // namespace rollway
