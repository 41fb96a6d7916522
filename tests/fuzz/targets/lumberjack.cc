// Either direction of a Lumberjack connection.

#include "node/sinks/lumberjack/lumberjack.h"
#include "node/sources/lumberjack/lumberjack.h"
#include "tests/fuzz/conversation.h"
#include "tests/fuzz/target.h"

namespace rollway {
namespace {

const FuzzedProtocol kProtocol{sources::lumberjack::make_protocol, sinks::lumberjack::make_protocol};

}  // namespace

std::vector<std::string> fuzz_seeds() { return kProtocol.seeds(); }
void fuzz(std::string_view input) { kProtocol.fuzz(input); }

}  // namespace rollway
